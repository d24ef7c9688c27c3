# Sets FILE_PATH and FILE_CONTENT, so that each usual way to print FILE_CONTENT gives the file's own lines.
FILE_PATH=$(< /tmp/.ctxbox/input.path)
FILE_CONTENT=$(< /tmp/.ctxbox/input.txt)
export FILE_PATH

# Bash has dropped every line break at the end. All but one go back, since `echo` and `<<<` add that one.
_ctxbox_breaks=$(tail -c 4096 /tmp/.ctxbox/input.txt; echo .)
_ctxbox_breaks=${_ctxbox_breaks%.}
_ctxbox_breaks=${_ctxbox_breaks##*[!$'\n']}
FILE_CONTENT+=${_ctxbox_breaks:1}

# `printf %s` adds none, and a `while read` loop after it would then skip the last line.
if [[ $_ctxbox_breaks && $FILE_CONTENT ]]; then
  _ctxbox_length=${#FILE_CONTENT}  # compared first, as each mention of a large variable copies it
  printf() {
    if [[ $# == 2 && $1 == %s && ${#2} == "$_ctxbox_length" && $2 == "${FILE_CONTENT-}" ]]; then
      set -- '%s\n' "$2"
    fi
    builtin printf "$@"
  }
fi
