"""The kernel against the Jupyter messaging specification."""

import os
from datetime import datetime

import jupyter_kernel_test
import pytest
import zmq
from jupyter_client.session import Session
from jupyter_kernel_test.msgspec_v5 import validate_message
from kernels import Kernel


class TestConformance(jupyter_kernel_test.KernelTests):
    kernel_name = "fitbook"
    language_name = "rust"
    file_extension = ".rs"
    code_hello_world = 'println!("hello, world");'
    code_stderr = 'eprintln!("oops");'
    completion_samples = [{"text": "read_ta", "matches": ["read_table"]}]
    complete_code_samples = ["1", "let n = 1;", "fn f() {\n}", ":vars", "let c = '(';"]
    incomplete_code_samples = ["fn f() {", "let v = vec![1,", 'let s = "open', "1 +"]
    invalid_code_samples = ["let = = 1;", "1)"]
    code_generate_error = 'panic!("oops")'
    code_execute_result = [
        {"code": "1 + 2", "result": "3"},
        {"code": '"text"', "result": '"text"'},
        {"code": "datasets::credit_scores()?", "mime": "text/html"},
    ]
    code_display_data = [{"code": "show(&datasets::credit_scores()?);", "mime": "text/html"}]
    code_history_pattern = "1 ? 2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "read_table"
    # No cell can open the pager or clear its output.
    test_pager = test_clear_output = None


def exchange(kernel, kind, content, channel="shell"):
    """Sends a request, and gives its reply and what was published for it, all checked against the specification."""
    client = kernel.client
    request = client.session.msg(kind, content)
    id_ = request["header"]["msg_id"]
    getattr(client, f"{channel}_channel").send(request)
    published = []
    while not published or published[-1]["content"] != {"execution_state": "idle"}:
        message = client.get_iopub_msg(timeout=20)
        validate_message(message)
        if message["parent_header"].get("msg_id") == id_:
            published.append(message)
    assert published[0]["content"] == {"execution_state": "busy"}
    reply = getattr(client, f"get_{channel}_msg")(timeout=20)
    validate_message(reply, kind.replace("_request", "_reply"), id_)
    headers = [message["header"] for message in [reply, *published]]
    assert len({header["msg_id"] for header in headers}) == len(headers)
    assert len({header["session"] for header in headers}) == 1
    return reply["content"], published[1:-1]


def execute(kernel, code, **options):
    usual = {
        "silent": False,
        "store_history": True,
        "user_expressions": {},
        "allow_stdin": False,
        "stop_on_error": True,
    }
    return exchange(kernel, "execute_request", {"code": code, **usual, **options})


@pytest.mark.parametrize(
    ("code", "status", "kinds"),
    [
        ("", "ok", []),
        ('print!("a"); eprint!("b"); 1', "ok", ["stream", "stream", "execute_result"]),
        ('let df = datasets::happiness()?; show(&df); df.histogram("gdp")', "ok", ["display_data", "execute_result"]),
        (":replay", "ok", ["display_data", "stream"]),
        (":help", "ok", ["display_data"]),
        ("missing", "error", ["error"]),
        ("panic!()", "error", ["error"]),
        ("std::process::exit(1);", "error", ["error"]),
    ],
)
def test_every_message_of_a_cell_follows_the_specification(kernel, code, status, kinds):
    reply, (echo, *outputs) = execute(kernel, code)
    assert reply["status"] == status
    assert echo["content"] == {"code": code, "execution_count": reply["execution_count"]}
    assert [output["msg_type"] for output in outputs] == kinds
    if status == "error":
        assert outputs[0]["content"] == {key: reply[key] for key in ["ename", "evalue", "traceback"]}


def test_dates_are_readable_by_jupyter(kernel):
    date = kernel.client.kernel_info(reply=True, timeout=20)["header"]["date"]
    assert isinstance(date, datetime)
    assert date.tzinfo


def test_progress_updates_one_display(kernel):
    kernel.ok("let n = 1;")
    _, (_, first, *updates, _) = execute(kernel, ":replay")
    assert [message["msg_type"] for message in [first, *updates]] == ["display_data", "update_display_data"]
    assert updates[0]["content"]["transient"]["display_id"] == first["content"]["transient"]["display_id"]


@pytest.mark.parametrize(
    ("channel", "kind", "content", "expected"),
    [
        ("shell", "kernel_info_request", {}, {"implementation": "fitbook"}),
        ("control", "kernel_info_request", {}, {"implementation": "fitbook"}),
        ("control", "interrupt_request", {}, {"status": "ok"}),
        ("shell", "comm_info_request", {}, {"comms": {}}),
        ("shell", "comm_info_request", {"target_name": "jupyter.widget"}, {"comms": {}}),
        ("shell", "complete_request", {"code": "read_ta", "cursor_pos": 99}, {"matches": ["read_table"]}),
        ("shell", "inspect_request", {"code": "", "cursor_pos": 0, "detail_level": 1}, {"found": False}),
        ("shell", "is_complete_request", {"code": "loop {"}, {"status": "incomplete"}),
        (
            "shell",
            "history_request",
            {"output": False, "raw": True, "hist_access_type": "search", "pattern": "never typed"},
            {"history": []},
        ),
        ("shell", "execute_request", {"code": "", "silent": False}, {"status": "ok"}),
    ],
)
def test_every_other_reply_follows_the_specification(kernel, channel, kind, content, expected):
    reply, _ = exchange(kernel, kind, content, channel)
    assert expected.items() <= reply.items()


def test_only_stored_cells_are_counted_and_silent_ones_show_nothing(kernel):
    count = execute(kernel, "1")[0]["execution_count"]
    reply, published = execute(kernel, 'let n = 7; println!("unseen"); n', silent=True)
    assert (reply["execution_count"], published) == (count, [])
    assert execute(kernel, "n", store_history=False)[0]["execution_count"] == count
    assert execute(kernel, "missing")[0]["execution_count"] == count + 1
    result = execute(kernel, "n")[1][-1]["content"]
    assert (result["execution_count"], result["data"]) == (count + 2, {"text/plain": "7"})


@pytest.mark.parametrize("key", [b"another key", b""], ids=["wrong", "unsigned"])
def test_a_message_with_a_bad_signature_is_ignored(kernel, key):
    kernel.ok("let n = 1;")
    stranger, client = Session(key=key), kernel.client
    stranger.send(client.shell_channel.socket, "execute_request", {"code": "let n = 2;", "silent": False})
    stranger.send(client.control_channel.socket, "shutdown_request", {"restart": False})
    # Each socket keeps its order, so the first reply on each would be to the stranger.
    exchange(kernel, "kernel_info_request", {}, "control")
    assert execute(kernel, "n")[1][-1]["content"]["data"] == {"text/plain": "1"}


def test_malformed_and_unknown_messages_are_ignored(kernel):
    session, socket = kernel.client.session, kernel.client.shell_channel.socket
    for frames in [[b""], [b"<IDS|MSG>"], [b"<IDS|MSG>", b"zz", b"{", b"{}"]]:
        socket.send_multipart(frames)
    session.send(socket, "unheard_of_request", {})
    session.send(socket, "complete_request", {"code": 5})
    assert kernel.ok("1").value == "1"


def test_a_comm_is_closed_at_once(kernel):
    opening = {"comm_id": "mine", "target_name": "jupyter.widget", "data": {}}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_open", opening))
    while (message := kernel.client.get_iopub_msg(timeout=20))["msg_type"] != "comm_close":
        pass
    assert message["content"]["comm_id"] == "mine"


def test_the_heartbeat_echoes(kernel):
    address = kernel.manager.get_connection_info()
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 60_000
        socket.connect(f"tcp://{address['ip']}:{address['hb_port']}")
        socket.send(b"are you there")
        assert socket.recv() == b"are you there"


@pytest.mark.parametrize("restart", [False, True])
def test_shutdown_is_answered_even_while_a_cell_runs(tmp_path, restart):
    with Kernel(env={**os.environ, "TMPDIR": str(tmp_path)}) as kernel:
        kernel.client.execute('println!("started"); loop {}')
        while kernel.client.get_iopub_msg(timeout=20)["msg_type"] != "stream":
            pass
        reply, _ = exchange(kernel, "shutdown_request", {"restart": restart}, "control")
        assert reply == {"status": "ok", "restart": restart}
        assert kernel.manager.provisioner.process.wait(timeout=20) == 0


def test_a_restart_starts_afresh(tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        kernel.ok("let n = 1;")
        kernel.manager.restart_kernel()
        kernel.client.wait_for_ready(timeout=20)
        ran = kernel.run("n")
        assert (ran.reply["execution_count"], ran.reply["ename"]) == (1, "CompileError")
