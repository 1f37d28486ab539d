from tests.server.calls import INJECTION
from tests.standin import gemini_error

PARTS = ("manager", "safeguard", "processor", "critic")


def test_the_wording_that_clients_rely_on(http, gemini):
    def response(query):
        answered = http.post("/api/query", json={"query": query})
        assert answered.status_code == 200
        return answered.json()

    assert response(INJECTION) == {
        "response": "I apologize, but your query contains content that cannot be processed as it "
        "may violate our safety guidelines."
    }
    assert gemini.asked == []
    for rating in (5, 1):
        review = {"rating": rating, "explanation": "Just so."}
        replies = {"review": review}
        gemini.behave = lambda asked, to=replies: to.get(asked.phase, {"main_response": "Paris."})
        assert response("What is the capital of France?") == {
            "response": f"Paris.\n\n---\nResponse Evaluation: Rating: {rating}/5"
            "\n\nExplanation: Just so."
        }


def test_status_follows_the_real_state(http, gemini, monkeypatch):
    monkeypatch.setattr("moot.server.health.FRESH_SECONDS", 0)
    healthy = {"status": "OK", "agents": {name: {"status": "Running"} for name in PARTS}}
    assert http.get("/status").json() == healthy

    gemini.behave = lambda asked: asked.phase == "review" and gemini_error(404, "No such model.")
    failed = http.post("/api/query", json={"query": "Why?"})
    assert failed.status_code == 502 and "No such model" in failed.json()["detail"]
    agents = healthy["agents"] | {"critic": {"status": "Unavailable"}}
    assert http.get("/status").json() == {"status": "Degraded", "agents": agents}

    gemini.behave = lambda asked: None
    http.post("/api/query", json={"query": "Why?"})
    assert http.get("/status").json() == healthy


def test_status_shows_a_missing_key_and_a_broken_guard(serve, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.setenv("MOOT_GUARD", "no such guard")
    agents = serve(model="google_genai:gemini-flash-latest").get("/status").json()["agents"]
    assert [agents[name]["status"] for name in PARTS] == ["Running", *["Unavailable"] * 3]


def test_a_retry_after_a_502_buys_only_what_is_missing(http, gemini):
    def query():
        return http.post("/api/query", json={"query": "Why?"}, headers={"Idempotency-Key": "k"})

    gemini.behave = lambda asked: asked.phase == "review" and gemini_error(404, "No such model.")
    assert query().status_code == 502
    gemini.behave = lambda asked: None
    answer = query().json()
    assert "Rating: 5/5" in answer["response"] and query().json() == answer
    assert [asked.phase for asked in gemini.asked] == ["analyze", "review", "review"]
    assert len(http.get("/runs").json()) == 1


def test_a_safeguard_out_of_reach_fails_closed_and_shows(serve, moot, gemini, monkeypatch):
    (gone := serve()).stop()
    monkeypatch.setenv("MOOT_PARTS", f"safeguard={gone.url}")
    http = serve()
    assert (http.post("/api/query", json={"query": "Why?"}).status_code, gemini.asked) == (502, [])
    agents = http.get("/status").json()["agents"]
    assert [name for name in PARTS if agents[name]["status"] != "Running"] == ["safeguard"]
    checked = moot("doctor")
    assert checked.returncode == 1 and "FIX  guard" in checked.stdout
    assert "(critic)" in checked.stdout


def test_status_is_not_swayed_by_a_run_of_the_command_line(http, gemini, moot, monkeypatch):
    monkeypatch.setattr("moot.server.health.FRESH_SECONDS", 0)
    gemini.behave = lambda asked: gemini_error(404, "No such model.")
    assert moot("ask", "Why?", "--model", "gemini-misspelt").returncode == 1
    assert http.get("/status").json()["status"] == "OK"
