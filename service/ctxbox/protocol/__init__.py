"""Names that the client and the server must agree on. The hook imports this, so it imports nothing."""

WORKSPACE_HEADER = "X-Ctxbox-Workspace"  # an absolute path, as UTF-8 or percent-encoded
PROJECT_HEADER = "X-Ctxbox-Project"  # the project's id, the same that its hooks send
CHECKOUT_HEADER = "X-Ctxbox-Checkout"  # the root of the working tree that holds the workspace, encoded likewise

CLAIM_KEY = "ctxbox/claim"  # in a call's `_meta`: which folder the client means, and its mirror if it keeps one
DEMAND_KEY = "ctxbox/demand"  # in a result's `_meta`: nothing ran, because that folder must be mirrored first
MAX_INCLUDE_PATTERNS = 200
MAX_NAMED_PATHS = 50  # in a claim: paths that the script names and will not see

PROBE_KEY = "ctxbox/probe"  # in a hook payload from `ctxbox doctor`: the server echoes it, and records nothing
CONFIG_FILE = ".ctxbox.toml"  # the hook sends its text, and the server reads it
MAX_CONFIG_BYTES = 64 * 1024
MAX_RUN_OUTPUT_BYTES = 8 * 2**20  # of one `ctxbox run`; of more, the start and the end are sent
