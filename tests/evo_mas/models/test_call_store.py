from evo_mas.database import open_database
from evo_mas.models.call_store import CallStore

RELEASED_KEY = bytes.fromhex("f4798f380b8b0c679ec99889d95cfe86")  # of `question()` to the model "m", in 0.1.0


def test_a_call_stored_in_format_1_is_read_as_it_is_and_found_under_its_key(tmp_path, exchange):
    with open_database(tmp_path, write=True) as database:
        row = (RELEASED_KEY, "paid for", 9, 2, None, 0.5, 1.0, 0)
        database.connection.execute("INSERT INTO calls VALUES (?,?,?,?,?,?,?,?)", row)
    with open_database(tmp_path, write=False) as database:
        stored = CallStore(database).get(RELEASED_KEY)
    reply, _, endpoint = exchange(lambda body: "unused", budget={"tokens": 10_000})
    assert reply == stored and reply.text == "paid for" and not endpoint.requests
