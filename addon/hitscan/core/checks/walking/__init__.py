"""The walk test, which flood-fills a level with a player's capsule. See `walk.py`."""
