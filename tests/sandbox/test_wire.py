import contextlib
import struct

from hypothesis import given
from hypothesis import strategies as st

from ctxbox.base import text
from ctxbox.sandbox import report, wire
from ctxbox.sandbox.docker.attached import AttachedDecoder


def cut(data, sizes):
    for size in sizes:
        yield data[:size]
        data = data[size:]
    yield data


sizes = st.lists(st.integers(0, 12), max_size=30)


@given(st.lists(st.tuples(st.sampled_from(wire.FrameType), st.binary(max_size=40))), sizes, sizes)
def test_frames_survive_any_cutting_by_docker_and_by_the_socket(frames, dockers, sockets):
    ours = b"".join(struct.pack(">BI", kind, len(payload)) + payload for kind, payload in frames)
    stream = b"".join(struct.pack(">BxxxI", 1, len(chunk)) + chunk for chunk in cut(ours, dockers))
    decoder = AttachedDecoder()
    assert [frame for piece in cut(stream, sockets) for frame in decoder.feed(piece)] == frames


@given(st.binary(), st.booleans())
def test_noise_is_garbled_or_yields_no_more_than_was_sent(noise, in_a_docker_frame):
    stream = struct.pack(">BxxxI", 1, len(noise)) + noise if in_a_docker_frame else noise
    with contextlib.suppress(wire.GarbledError):
        assert sum(len(payload) for _, payload in AttachedDecoder().feed(stream)) <= len(noise)
        assert 0 <= wire.ending(noise)[1] < 1000


@given(st.binary(max_size=3000))
def test_any_bytes_become_valid_text_and_a_small_excerpt(output):
    assert b"\0" not in report.decode(output).encode()
    assert text.size(report.stderr_excerpt(output)) <= 1024


def test_binary_is_described_while_damaged_and_utf16_text_is_kept():
    assert report.decode(bytes(range(256)) * 4).startswith("(Binary or non-UTF-8 output: 1,024 bytes")
    assert report.decode(b"caf\xff\0 au lait") == "caf\ufffd\ufffd au lait"
    assert "non-UTF-8 output" in report.decode("name,city,size\n".encode("utf-16"))
