import io
from pathlib import Path

from compartment_integrations.importers.transcripts import read_from

TRANSCRIPT = (Path(__file__).parent / "samples" / "transcript.jsonl").read_bytes()
SAID = [
    ("r2", "user", "Why does the café checkout fail?"),
    ("r5", "assistant", "The migration was never run."),
]


def read(data, offset=0):
    parts = list(read_from(io.BytesIO(data), offset))
    return [(turn.id, turn.speaker, turn.text) for part in parts for turn in part.turns], parts[-1].offset


def test_only_what_the_user_and_the_agent_said_is_read():
    assert read(TRANSCRIPT) == (SAID, len(TRANSCRIPT))


def test_a_transcript_read_while_it_grows_gives_each_turn_once():
    for size in range(0, len(TRANSCRIPT), 7):
        early, offset = read(TRANSCRIPT[:size])
        late, end = read(TRANSCRIPT, offset)
        assert (early + late, end) == (SAID, len(TRANSCRIPT))


def test_a_replaced_transcript_is_read_from_its_start():
    assert read(TRANSCRIPT, len(TRANSCRIPT) + 1)[0] == SAID


def test_damaged_lines_are_passed_over():
    assert read(b'{"type": "us\n\xff\xfe\n[1]\n' + b"[" * 100_000 + b"\n" + TRANSCRIPT)[0] == SAID
