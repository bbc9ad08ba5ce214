"""The interface of the collision audit and the walk test."""
