"""Which of the user's git settings reach a sandbox."""

# The settings that change git's answers in a sandbox, and that are often made for a whole machine.
SHARED_SETTINGS = (
    *("user.name", "user.email", "core.autocrlf", "core.eol", "status.showuntrackedfiles", "grep.patterntype"),
    *("blame.ignorerevsfile", "diff.algorithm", "diff.renames", "log.date", "log.follow", "log.mailmap"),
)
