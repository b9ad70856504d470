"""Prints the rows of one of the ledger's tables."""

import os
import sqlite3
import sys
from pathlib import Path

QUERIES = {"entries": "SELECT * FROM entries", "balances": "SELECT * FROM balances"}

for row in sqlite3.connect(Path(os.environ["KSIM_DIR"], "ledger.db")).execute(QUERIES[sys.argv[1]]):
    print(*row, sep="|")
