"""Panel files, and which model each member gets."""

from pathlib import Path

import pytest

from moot import InputError, Member, Panel

MEMBER = '[[members]]\nname = "a"\nrole = "Analyste financière"\n'


def load(text, encoding="utf-8"):
    Path("mine.toml").write_bytes(text.encode(encoding))
    return Panel.load("mine.toml")


def test_the_council_is_as_described():
    council = Panel.load("council")
    assert [it.temperature for it in council.members] == [0.3, 0.5, 0.4, 0.8, 0.2]
    assert council.decider.name == "product_manager"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    panel = load(MEMBER.replace("\n", "\r\n"), encoding)
    assert (panel.name, panel.members[0].role) == ("mine", "Analyste financière")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[members]\n", "not valid TOML"),
        ("name = 'x'", "`members` is required"),
        ("members = []", "0 members"),
        ('[[members]]\nname = "a"', "`role` is required"),
        (MEMBER + "temperature =\xa01", "Retype the no-break space"),
        (MEMBER + "persona = “Bold”", "Retype the left double quotation mark"),
        (MEMBER + '[limits]\nmax_turns = "2"', "no quotes"),
        (MEMBER + "temprature = 1", "unknown key `temprature`. Did you mean `temperature`"),
        (MEMBER + "[limits]\nMax_Turns = 1", "Did you mean `max_turns`"),
        (MEMBER + "[limits]\nmax_turns = 0", "max_turns"),
        (MEMBER + "[limits]\nagreement = 0.2", "agreement"),
        (MEMBER + "[limits]\nquorum = 2", "`quorum` is 2"),
        (MEMBER + 'must_consult = ["z"]', "`z`"),
        (MEMBER + "reviewer = true", "nobody drafts"),
        (MEMBER + "model = 3", "model id"),
        (MEMBER + 'base_url = "https://me:hunter2@localhost/v1"', "api_key_env"),
        (MEMBER + 'api_key = "hunter2"', "api_key_env"),
        (MEMBER * 2, "two members are named `a`"),
        (MEMBER * 33, "1 to 32"),
        ('authority = "decider"\n' + MEMBER, "can_decide"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(text, cause):
    with pytest.raises(InputError) as raised:
        load(text)
    message = str(raised.value)
    assert cause in message and "mine.toml" in message
    assert "\n" not in message and "hunter2" not in message


def test_the_first_model_named_wins(monkeypatch):
    def chosen(override=None, member=None, panel=None):
        members = [Member(name="a", role="r", model=member)]
        return Panel(members=members, model=panel).seated(override).members[0].model

    assert chosen().startswith("local:")
    monkeypatch.setenv("GEMINI_API_KEY", "key")
    assert chosen() == "google_genai:gemini-flash-latest"
    monkeypatch.setenv("MOOT_MODEL", "x:environment")
    assert chosen() == "x:environment"
    assert chosen(panel="x:panel") == "x:panel"
    assert chosen(member="x:member", panel="x:panel") == "x:member"
    assert chosen("x:flag", "x:member", "x:panel") == "x:flag"


def test_validated_uses_two_gemini_models_only_with_a_key(monkeypatch):
    assert all(it.model.startswith("local:") for it in Panel.load("validated").seated().members)
    monkeypatch.setenv("GOOGLE_API_KEY", "key")
    processor, critic = Panel.load("validated").seated().members
    assert "flash-lite" in processor.model and "flash-latest" in critic.model


def test_a_panels_address_is_not_used_for_a_members_own_model():
    members = [Member(name="a", role="r"), Member(name="b", role="r", model="openai:hosted")]
    panel = Panel(members=members, model="openai:own", base_url="http://127.0.0.1:1/v1").seated()
    assert [it.base_url for it in panel.seated().members] == ["http://127.0.0.1:1/v1", None]
