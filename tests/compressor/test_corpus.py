import pytest

from benchmarks.digest_needs import load_outputs
from ctxbox.base.text import head_and_tail
from ctxbox.compressor.digest.for_hook import strict_digest
from ctxbox.compressor.digest.output import compress_output

OUTPUTS = [output for output in load_outputs() if not output.held_out]


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda output: output.name)
def test_a_real_output_keeps_what_its_reader_needs(output):
    digests = [compress_output(output.text)]
    if result := strict_digest(output.text):
        assert result.lossless or output.shape in ("log", "report")
        digests.append(result.text)
    for digest in digests:
        assert [fact for need in output.needs for fact in need.missing(digest)] == []
    assert not output.is_served_by(head_and_tail(output.text, 1000))
