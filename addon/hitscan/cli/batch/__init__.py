"""Running a command on many files, and reporting on them."""
