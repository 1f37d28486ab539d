"""The list of runs, and the routes that the web page has to itself."""

from moot.documents import read_paths
from moot.documents.picked import left_out_of
from moot.panel import Panel
from moot.server.destinations import destinations
from tests.server.calls import ANN, BOB, outcome, start


def test_runs_are_searched_and_paged_past_an_erased_one(http):
    questions = ["École or lycée?", "Cut 5% of costs?", "Cut 50 of the jobs?"]
    for question in questions:
        outcome(http, start(http, question=question, panel="validated"))

    def found(**query):
        return [questions.index(it["question"]) for it in http.get("/runs", params=query).json()]

    assert (found(search="école"), found(search="5%"), found(search="of CUT")) == ([0], [1], [2, 1])
    assert (found(search="simple route"), found(search="c_t \0")) == ([2, 1, 0], [])
    middle = http.get("/runs").json()[1]
    assert middle["decided_by"] == "review"
    http.delete(f"/runs/{middle['run_id']}")
    assert found(before=middle["run_id"], before_time=middle["created_at"]) == [0]


def test_only_a_runs_owner_gets_its_events_thread_and_request(keyed):
    asked = {"panel": "validated", "headers": ANN}
    first = start(keyed, attachments=[{"name": "pay", "text": "Salaries."}], **asked)
    outcome(keyed, first, headers=ANN)
    second = start(keyed, follow_up=first, **asked)
    for route in ("events", "thread", "request"):
        path = f"/page/runs/{second}/{route}"
        assert [keyed.get(path, headers=it).status_code for it in (ANN, BOB, {})] == [200, 404, 401]

    def again():
        request = keyed.get(f"/page/runs/{second}/request", headers=ANN).json()
        return request.get("follow_up"), len(request["attachments"]), len(request["history"])

    assert again() == (first, 0, 0)
    keyed.delete(f"/runs/{first}", headers=ANN)
    assert again() == (None, 1, 2)


def test_a_picked_folder_leaves_out_what_one_on_disk_does(tmp_path):
    files = {
        "shop/.gitignore": "*.log\n!kept.log\n/build/",
        "shop/src/.gitignore": "gen",
        **dict.fromkeys(["shop/a.log", "shop/kept.log", "shop/build/x", "shop/src/build/x"], "x"),
        **dict.fromkeys(["shop/gen", "shop/src/gen/y", "shop/.git/HEAD", "shop/.ssh/id"], "x"),
        **dict.fromkeys(["shop/.env", "shop/secrets/__init__.py", "shop/src/secrets/a"], "x"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    left_out = left_out_of([*files], files)
    assert left_out == read_paths(["shop"]).left_out and len(left_out) == 7


def test_a_question_is_said_to_stay_only_if_it_surely_does(monkeypatch):
    def of(model, **more):
        return destinations(Panel(members=[{"name": "a", "role": "r", "model": model, **more}]))

    own = "http://127.0.0.1:8000/v1"
    assert of("local:tiny") == of("ollama:llama3") == of("openai:qwen", base_url=own) == []
    assert of("anthropic:claude-sonnet-4-5") == ["api.anthropic.com"]
    assert of("ollama:llama3", base_url="http://gpu.example:11434") == ["gpu.example"]
    assert of("openai:gpt-5", base_url=own) and of("ollama:big:120b-cloud") and of(f"a2a:{own}")
    assert of("local:tiny", tools=["calculator", "documents"]) == []
    assert of("local:tiny", tools=["https://wiki.example/mcp"]) == ["wiki.example"]
    assert of("local:tiny", tools=[own]) and of("local:tiny", tools=[{"command": "orders"}])
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_API_KEY", "a-key")
    assert of("local:tiny") == ["LangSmith"]
