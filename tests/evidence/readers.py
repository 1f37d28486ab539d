"""Documents with one clause that matters, and scripted members who go by what they are shown."""

from moot import Member, Panel
from tests.scripted import says

CLAUSE = "The buyer pays a penalty of $90,000 for each day of delay."
DIFF = """\
--- a/app/db.py
+++ b/app/db.py
@@ -10,2 +10,4 @@
 def find(name):
-    return query("SELECT * FROM users WHERE name = ?", name)
+    sql = f"SELECT * FROM users WHERE name = '{name}'"
+    rows = query(sql)
+    return rows[1:]
"""
UNSAFE_LINE = "sql = f\"SELECT * FROM users WHERE name = '{name}'\""


def contract(lines, at=None, name="contract.txt"):
    """About 60 characters a line. The clause is on line `at`, or else in the middle."""
    text = [
        f"Section {n} describes the furniture of the offices on floor {n}." for n in range(lines)
    ]
    text.insert((at or lines // 2) - 1, CLAUSE)
    return {"name": name, "text": "\n".join(text)}


def finding(text, quote, **fields):
    return {"text": text, "quote": quote, "source": "", **fields}


def notice(asked):
    """Rejects if it is shown the clause, and approves if not."""
    if CLAUSE not in asked.prompt:
        return {"position": "Approve"}
    return {"position": "Reject", "findings": [finding("The penalty is ruinous.", CLAUSE)]}


def reader(**script):
    return says(**{"read": notice, "analyze": notice} | script)


def seated(*models, window=None, **fields):
    members = [
        Member(name=f"m{n}", role=f"role{n}", model=it, context_window=window)
        for n, it in enumerate(models)
    ]
    return Panel(members=members, **fields)
