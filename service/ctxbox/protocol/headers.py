"""The HTTP headers in which a client says where it works."""

WORKSPACE_HEADER = "X-Ctxbox-Workspace"  # an absolute path, as UTF-8 or percent-encoded
PROJECT_HEADER = "X-Ctxbox-Project"  # the project's id, the same that its hooks send
SUPERPROJECT_HEADER = "X-Ctxbox-Superproject"  # for a submodule, the id of the project that holds it
CHECKOUT_HEADER = "X-Ctxbox-Checkout"  # the root of the working tree that holds the workspace, encoded likewise
