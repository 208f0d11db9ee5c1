# Sourced by each example. It copies the example to a temporary folder, so that every run starts from nothing.
# PIPETREE names the command to use; without it, the one in this checkout is built.

example=$(cd "$(dirname "$0")" && pwd)
if [ -z "${PIPETREE:-}" ]; then
    PIPETREE=$(cd "$example" && cargo build --locked --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
    [ -x "$PIPETREE" ] || exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$example/." "$work"
cd "$work" || exit 1

# Shows a command, and runs it.
pipetree() {
    printf '\n$ pipetree'
    for word in "$@"; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    printf '\n'
    "$PIPETREE" "$@"
}
