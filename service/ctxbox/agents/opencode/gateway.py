"""How OpenCode reaches the gateway: our plugin sends it each request's body, and sends on what comes back."""

from ctxbox.agents.wrapping import Command, Launch, Route, ThreadHeaders


def route(command: Command) -> Route:
    return Route(
        launch=lambda url: Launch(command.words, {"CTXBOX_GATEWAY": url}),
        upstream=None,
        thread_headers=ThreadHeaders("opencode", "x-opencode-session", "x-opencode-subagent"),
        notice="folding through OpenCode's plugin",
    )
