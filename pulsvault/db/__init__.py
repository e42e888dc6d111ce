from pulsvault.db.locks import UNAVAILABLE, file_lock, locked, relock, writing
from pulsvault.db.prepared import prepared
from pulsvault.db.rows import assign, insert_rows, update_rows
from pulsvault.db.together import Together

__all__ = [
    "UNAVAILABLE",
    "Together",
    "assign",
    "file_lock",
    "insert_rows",
    "locked",
    "prepared",
    "relock",
    "update_rows",
    "writing",
]
