"""What `ctxbox run` sends to be digested."""

MAX_RUN_OUTPUT_BYTES = 8 * 2**20  # of a longer output, the start and the end are sent
