"""The database, on SQLite or PostgreSQL: its tables, its migrations, and the queries that parts share."""
