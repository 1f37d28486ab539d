"""The panels that the tests serve, and how their members behave."""

from moot import Member
from tests.juries import calibration_of
from tests.vendors.anthropic import Anthropic
from tests.vendors.openai import OpenAI

PANELS = {
    "crowd": "\n".join(f'[[members]]\nname = "seat_{n}"\nrole = "Seat {n}"' for n in range(1, 33)),
    "pair": """
        members = [{name = "a", role = "Mayor", can_decide = true}, {name = "b", role = "Planner"}]
        limits = {hedge = false}
    """,
    "narrow": 'members = [{name = "reader", role = "Reader", context_window = 4000}]',
    "fitted": """
        jury = true
        calibration = "fitted.json"
        members = [{name = "a", role = "Elder"}, {name = "b", role = "Younger"}]
    """,
    "mixed": """
        members = [
            {name = "claude", role = "Lawyer", model = "CLAUDE"},
            {name = "gpt", role = "Banker", model = "GPT"},
        ]
    """,
    "hasty": """
        members = [{name = "gpt", role = "Banker", model = "GPT"}]
        limits = {call_timeout = 1.5}
    """,
    "equipped": """
        tools = ["calculator", "web"]
        members = [{name = "elder", role = "Elder", model = "CLAUDE"}, {name = "b", role = "Clerk"}]
        limits = {hedge = false}
    """,
    "private": 'members = [{name = "llama", role = "Clerk", model = "ollama:llama3"}]',
}
WORKFLOWS = {
    "signoff": """
        description = "A writer drafts a plan, and a person signs it off."
        members = [{name = "writer", role = "Writer"}, {name = "editor", role = "Editor"}]

        [[stages]]
        name = "plan"
        description = "Write the plan."
        required = ["writer"]
        gate = {requirement = "It names an owner.", approver = "person", max_attempts = 2}

        [[stages]]
        name = "notice"
        description = "Write the announcement."
        required = ["editor"]
        depends_on = ["plan"]
        gate = {requirement = "It is short.", approver = "writer", max_attempts = 1}
    """,
    "twins": """
        parallel = true
        members = [{name = "writer", role = "Writer"}]

        [[stages]]
        name = "one"
        description = "Write."
        required = ["writer"]
        depends_on = []
        gate = {requirement = "It is right.", approver = "person"}

        [[stages]]
        name = "two"
        description = "Write."
        required = ["writer"]
        depends_on = []
        gate = {requirement = "It is right.", approver = "person"}
    """,
}


def served(folder):
    """Writes the files, and gives the arguments of `moot serve` for them."""
    jurors = [
        Member(name=name, role=role, model="google_genai:gemini-flash-latest")
        for name, role in (("a", "Elder"), ("b", "Younger"))
    ]
    (folder / "fitted.json").write_text(calibration_of(jurors, 2, 1).model_dump_json())
    arguments = ["--panel", "council"]
    for flag, files in (("--panel", PANELS), ("--workflow", WORKFLOWS)):
        for name, text in files.items():
            text = text.replace("CLAUDE", Anthropic.model).replace("GPT", OpenAI.model)
            (folder / f"{name}.toml").write_text(text)
            arguments += [flag, f"{name}.toml"]
    return arguments


def deadlock(asked):
    """For the pair: each keeps to a position of its own."""
    if asked.phase == "analyze":
        return {"position": "Rail" if asked.role == "Mayor" else "Cycling"}
    return None


QUESTION = "Which database should a team of four pick for a new invoicing product?"
ANSWER = """Invoices are relational, and they have to **add up**. PostgreSQL enforces that in the database, where no bug in the application can get round it.

- **Correctness.** An invoice, its lines and its ledger entries commit in one transaction.
- **Reporting.** Ageing and tax reports are joins, which finance can write for itself.
- **Cost.** A managed instance with a standby is about $120 a month at the expected load.

DynamoDB would need less looking after, but every new report would need a new index or an export. At 900 writes a second, its scale buys nothing yet."""  # noqa: E501
_FINDINGS = {
    "Data scientist": "Tax and ageing reports need joins across invoices and payments.",
    "Product manager": "Tax and ageing reports need joins across invoices and payments.",
    "Technical architect": "A team of four can run a managed PostgreSQL without a specialist.",
    "Creative innovator": "A team of four has nobody to run PostgreSQL upgrades and failover.",
    "Risk analyst": "Invoice numbers must have no gaps, so a plain sequence will not do.",
}
DISPUTE = "Whether a team of four can run PostgreSQL: a managed service covers failover, but not major upgrades."  # noqa: E501


def databases(asked):
    """Four for PostgreSQL and one against, with a finding of each kind."""
    is_against = asked.role == "Creative innovator"
    if asked.phase == "analyze" and is_against:
        why = "With nobody on call, a database that needs no upkeep is worth more than joins."
        return {"position": "DynamoDB", "rationale": why, "key_insights": [_FINDINGS[asked.role]]}
    if asked.phase == "analyze":
        said = {"position": "PostgreSQL", "main_response": ANSWER}
        return said | {"key_insights": [_FINDINGS[asked.role]]}
    if asked.phase == "critique":
        weak = f"{asked.label_of('DynamoDB')} does not say how reports would be built."
        return asked.ranked("DynamoDB" if is_against else "PostgreSQL") | {"critique": weak}
    sides = [id for id, text in asked.findings.items() if "team of four" in text]
    why = "Its saving in upkeep is small beside the work of building reports without joins."
    return {
        "main_response": ANSWER,
        "points": [{"text": DISPUTE, "sources": sides, "disputed": True}],
        "rejected": [{"proposal": asked.label_of("DynamoDB"), "why": why}],
        "next_steps": ["Model invoices and the ledger, with amounts as integers."],
        "would_change_if": "Writes are expected to pass 20,000 a second.",
    }
