"""What all commands share: parsing, settings files, output and exit statuses."""
