from pulsvault.db.locks import UNAVAILABLE, file_lock, locked, relock, write_turn, writes_first, writing
from pulsvault.db.prepared import prepared
from pulsvault.db.rows import assign, insert_rows, new_row, update_rows
from pulsvault.db.together import Together

__all__ = [
    "UNAVAILABLE",
    "Together",
    "assign",
    "file_lock",
    "insert_rows",
    "locked",
    "new_row",
    "prepared",
    "relock",
    "update_rows",
    "write_turn",
    "writes_first",
    "writing",
]
