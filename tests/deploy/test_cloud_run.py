import json
import re
from pathlib import Path

import pytest

from moot.a2a.parts import remote_parts
from moot.cli.parser import build_parser
from moot.runs.postgres.server import PostgresServer
from moot.server.keys import Keys
from moot.server.middleware import allowed_hosts
from moot.settings import DEFAULT_GEMINI_MODEL
from tests.deploy.cloud import KEYS, Cloud, flags, grants, pairs, services, tool

PARTS = ("safeguard", "processor", "critic")
CALLERS = "first-made-up-callers-key,second-made-up-callers-key"


@pytest.fixture
def cloud(tmp_path):
    return Cloud(tmp_path)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """A first deployment of the four parts, traced by the shell, and then a second."""
    cloud = Cloud(tmp_path_factory.mktemp("split"))
    cloud.first = cloud.deploy("--split", shell=["-xa"], MOOT_API_KEYS=CALLERS, **KEYS)
    cloud.first_secrets = cloud.secrets()
    cloud.second = cloud.deploy("--split", **KEYS)
    assert cloud.first.returncode == cloud.second.returncode == 0, cloud.second.stderr
    return cloud


@pytest.fixture(scope="module")
def vertex(tmp_path_factory):
    cloud = Cloud(tmp_path_factory.mktemp("vertex"))
    options = ["--vertex=global", "--image", "mine/moot:1", "--domain", "moot.example.com"]
    done = cloud.deploy(*options, GOOGLE_API_KEY="not-needed")
    assert done.returncode == 0, done.stderr
    return done


def password_in(cloud):
    return json.loads(cloud.read("flags").removeprefix("--password: "))


def test_stdout_is_the_url_alone(split):
    assert split.first.stdout == split.second.stdout == "https://moot-x.a.run.app\n"


def test_secrets_are_stored_as_given_and_seen_nowhere_else(split):
    stored = split.secrets()
    assert stored["moot-google-api-key:1"] == KEYS["GOOGLE_API_KEY"]
    assert stored["moot-hf-token:1"] == KEYS["HF_TOKEN"]
    assert stored["moot-api-keys:1"] == CALLERS
    assert re.fullmatch("[0-9a-f]{48}", stored["moot-parts-key:1"])
    seen = repr([(it.calls, it.stdout, it.stderr) for it in (split.first, split.second)])
    seen += split.read("environments")
    secrets = [*stored.values(), *CALLERS.split(","), password_in(split)]
    assert [secret for secret in secrets if secret in seen] == []
    assert 'CLOUDSDK_CORE_DISABLE_FILE_LOGGING="true"' in seen


def test_a_second_run_makes_nothing_and_keeps_every_key(split):
    assert [call for call in split.second.calls if {"create", "add"} & set(call)] == []
    assert split.secrets() == split.first_secrets
    before, after = services(split.first), services(split.second)
    for name in before:
        assert before[name] | {"--image": ""} == after[name] | {"--image": ""}


def test_each_account_gets_only_what_its_service_uses(split):
    def reading(*names):
        return {(f"moot-{name}", "secretmanager.secretAccessor") for name in names}

    member = reading("parts-key", "google-api-key", "hf-token")
    manager = member | reading("api-keys", "database-url") | {("my-project", "cloudsql.client")}
    assert grants(split.first, "moot-safeguard") == reading("parts-key")
    assert grants(split.first, "moot-processor") == grants(split.first, "moot-critic") == member
    assert grants(split.first, "moot-manager") == manager
    assert grants(split.first, "moot-builder") == {
        ("moot", "artifactregistry.writer"),
        ("gs://my-project-moot-source", "storage.objectViewer"),
        ("my-project", "logging.logWriter"),
    }
    assert len({it["--service-account"] for it in services(split.first).values()}) == 4


def test_moot_understands_what_each_service_is_given(split, monkeypatch):
    given = {}
    for name, service in services(split.first).items():
        options = build_parser().parse_args(service["--args"].split(","))
        assert (options.host, str(options.port)) == ("0.0.0.0", service["--port"])
        assert options.only == (name.partition("-")[2] or None)
        mounted = {key: split.read(it) for key, it in pairs(service["--set-secrets"]).items()}
        given[options.only] = pairs(service["--set-env-vars"]) | mounted
    for key, value in given[None].items():
        monkeypatch.setenv(key, value)
    assert remote_parts() == {part: f"a2a:https://moot-{part}-x.a.run.app" for part in PARTS}
    assert allowed_hosts(Keys.from_settings()) == ["*.run.app"]
    assert {given[part]["MOOT_API_KEYS"] for part in PARTS} == {given[None]["MOOT_PARTS_KEY"]}
    database, manager = (
        PostgresServer(given[None]["MOOT_DATABASE_URL"]),
        services(split.first)["moot"],
    )
    assert database.arguments["host"] == f"/cloudsql/{manager['--set-cloudsql-instances']}"
    assert database.arguments["password"] == password_in(split)
    assert "--no-cpu-throttling" in manager and manager["--min-instances"] == "1"


def test_vertex_needs_no_key_and_a_given_image_no_build(vertex):
    ((name, service),) = services(vertex).items()
    assert (name, service["--image"]) == ("moot", "mine/moot:1")
    assert pairs(service["--set-secrets"]).keys() == {"MOOT_API_KEYS", "MOOT_DATABASE_URL"}
    assert pairs(service["--set-env-vars"]) == {
        "MOOT_ALLOWED_HOSTS": "*.run.app moot.example.com",
        "MOOT_MODEL": DEFAULT_GEMINI_MODEL,
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        "GOOGLE_CLOUD_PROJECT": "my-project",
        "GOOGLE_CLOUD_LOCATION": "global",
    }
    assert ("my-project", "mootPrompter") in grants(vertex, "moot-manager")
    assert not {"builds", "artifacts", "storage"} & {call[0] for call in vertex.calls}


def test_a_run_cut_short_is_finished_by_the_next_with_a_new_key(cloud):
    first = cloud.deploy("--image=moot", FAIL="sql users create", GOOGLE_API_KEY="old")
    assert (first.returncode, first.stdout, services(first)) == (1, "", {})
    second = cloud.deploy("--image=moot", FAIL="run deploy", ONCE="1", GOOGLE_API_KEY=" new\r\n")
    mounted = pairs(services(second)["moot"]["--set-secrets"])
    assert second.returncode == 0
    assert cloud.read(mounted["GOOGLE_API_KEY"]) == "new"
    assert mounted["MOOT_DATABASE_URL"] == "moot-database-url:1"
    assert f":{password_in(cloud)}@" in cloud.read("moot-database-url:1")


def test_an_outage_is_not_taken_for_a_missing_key(cloud):
    (cloud.state / "secrets=moot-api-keys").touch()
    (cloud.state / "moot-api-keys:1").write_text(CALLERS)
    done = cloud.deploy("--vertex=global", "--image=moot", FAIL="secrets versions")
    assert done.returncode == 1
    assert cloud.secrets() == {"moot-api-keys:1": CALLERS}


def test_a_project_that_cannot_be_opened_stops_everything(cloud):
    done = cloud.deploy(FAIL="projects describe", **KEYS)
    assert (done.returncode, len(done.calls)) == (2, 1)
    assert "gcloud auth login" in done.stderr


def test_a_dry_run_shows_the_real_changes_and_no_secret(cloud, split):
    done = cloud.deploy("--split", "--dry-run", MOOT_API_KEYS=CALLERS, **KEYS)
    assert (done.returncode, done.calls, done.stderr) == (0, [], "")
    assert not re.search("made.up|[0-9a-f]{48}|postgresql:", done.stdout)
    reads = {"list", "describe", "access"}
    changes = [call[:3] for call in split.first.calls if not reads & set(call)]
    assert [line.split()[1:3] for line in done.stdout.splitlines()] == [it[:2] for it in changes]


def test_a_classifier_and_its_token_go_to_the_safeguard(cloud):
    done = cloud.deploy("--split", "--guard=hf:a/b", "--image=moot", "--dry-run", **KEYS)
    (line,) = (line for line in done.stdout.splitlines() if "MOOT_GUARD=hf:a/b" in line)
    assert "deploy moot-safeguard" in line and "HF_TOKEN=" in line and "GOOGLE" not in line


@pytest.mark.parametrize(
    ("options", "environment", "named"),
    [
        ("", {"GOOGLE_API_KEY": " "}, "Export GOOGLE_API_KEY"),
        ("", {"GOOGLE_API_KEY": '"made-up"'}, "quotes"),
        ("", {"MOOT_API_KEYS": "made-up"}, "20 or more"),
        ("", {"MOOT_API_KEYS": CALLERS.replace(",", " ")}, "commas"),
        ("--model huggingface:a/b", {"HF_TOKEN": ""}, "Export HF_TOKEN"),
        ("--model local:a/b", {}, "--image"),
        ("--model google_genai:a,b", {}, "--model"),
        ("--vertex europe-west1", {}, "--model"),
        ("--project My_Project", {}, "--project"),
        ("--region us-central1-a", {}, "--region"),
        ("--region --split", {}, "--region needs a value"),
        ("--name a-name-that-is-too-long", {}, "--name"),
        ("--domain https://moot.example.com", {}, "no scheme"),
        ("--key=made-up", {}, "no option --key."),
        ("made-up", {}, "no option"),
    ],
)
def test_bad_input_is_refused_before_any_call(cloud, options, environment, named):
    done = cloud.deploy(*options.split(), **KEYS | environment)
    assert (done.returncode, done.calls, done.stderr.count("\n")) == (2, [], 1)
    assert named in done.stderr and "made-up" not in done.stderr


def test_gcloud_has_every_command_and_flag(split, vertex):
    """By the table that gcloud completes commands from. gcloud itself is never run."""
    table = Path(tool("gcloud")).resolve().parents[1] / "data/cli/gcloud_completions.py"
    if not table.is_file():
        pytest.skip("this gcloud has no table of its commands")
    tree = json.loads(table.read_text().partition("STATIC_COMPLETION_CLI_TREE = ")[2])
    for call in split.first.calls + split.second.calls + vertex.calls:
        node, known, words = tree, set(tree["flags"]), iter(call)
        while node["commands"]:
            node = node["commands"][next(words)]
            known |= node["flags"].keys()
        # The table leaves out the negative form of a `--[no-]flag`.
        assert {flag.replace("--no-", "--") for flag in flags(call)} <= known, call
