# The statically linked `lh` in a bare Debian root, which has no git, Python or CA certificates.
# LH_BINARY may name such an `lh`, which saves building one.

# shellcheck source=scripts/install.sh
source scripts/install.sh

fail() {
  echo "static: $1" >&2
  exit 1
}

# debian_root_into FOLDER SUITE: from the mirror that this machine's apt uses.
debian_root_into() {
  local mirror
  # shellcheck disable=SC2016 # apt fills this in.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    'Created-By: Packages' 'Component: main' "Release: $2" | sed -n 1p)
  [[ -n $mirror ]] || fail "apt has no mirror for Debian $2"
  mkdir "$1/root"
  # Through tar, so that the files belong to whoever runs this.
  mmdebstrap --quiet --variant=minbase --format=tar "$2" - "$mirror" |
    tar --extract --no-same-owner --exclude='./dev/*' --directory "$1/root"
  # As a container's runtime does. mmdebstrap has copied this machine's name servers.
  echo "127.0.0.1 localhost" >"$1/root/etc/hosts"
  : >"$1/root/etc/resolv.conf"
}

# packages_into FOLDER PACKAGE...: unpacks them, and installs nothing.
packages_into() (
  cd "$1" || exit
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}"
  for package in *.deb; do
    dpkg --extract "$package" .
  done
)

install_debian binutils bubblewrap mmdebstrap
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
install_once bare-debian debian_root_into "$suite"
install_once name-services packages_into libnss-myhostname libnss-systemd

binary=${LH_BINARY:-$(scripts/build-static.sh dev)}
binary=$(realpath "$binary")
scratch=$(mktemp -d)
trap '[[ -z ${server-} ]] || kill "$server"; rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/home/{scripted,served}
cp scripts/greeter.sh "$scratch/home"

# bare COMMAND...: only /home and /tmp can be written to, and only /home lasts.
bare() {
  env -i PATH=/opt:/usr/bin:/bin HOME=/home timeout 120 bwrap --die-with-parent --unshare-pid \
    --ro-bind "$LH_REAL/bare-debian/root" / --proc /proc --dev /dev --tmpfs /tmp \
    --tmpfs /opt --ro-bind "$binary" /opt/lh --bind "$scratch/home" /home --chdir /home "$@"
}

# expect STATUS TEXT COMMAND...: in the root, the command exits with that status and prints that text.
expect() {
  local output status=0
  output=$(bare "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] ||
    fail "${*:3}: expected status $1 and \"$2\", and got status $status and:"$'\n'"$output"
}

echo "static: the root is bare"
bare true
bare sh -c '! command -v git && ! command -v python3 && ! test -e /etc/ssl/certs' ||
  fail "the root has git, Python or certificates"

echo "static: lh has no interpreter and no shared library"
headers=$(readelf --program-headers --dynamic "$binary")
if grep -E 'INTERP|\(NEEDED\)' <<<"$headers"; then
  fail "$binary is linked dynamically"
fi
# The root has a C library of its own, so hide that too.
expect 0 "lh " --tmpfs /usr/lib lh --version

echo "static: a scripted run completes, and is shown"
expect 0 '"status":"complete"' lh run "Write a greeting" -C scripted --id greeting --json \
  --check "grep -q hello greeting" --agent "command:sh /home/greeter.sh"
expect 0 hello cat scripted/greeting
expect 0 "grep -q hello greeting" lh show greeting
expect 0 +hello lh diff greeting

echo "static: a model at localhost is reached"
mkfifo "$scratch/port"
env -i "$(python3 -c 'import sys; print(sys.executable)')" - >"$scratch/port" <<'END' &
import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"delta": {"content": f"Served at {self.headers['Host']}"}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Model)
print(server.server_port, flush=True)
server.serve_forever()
END
server=$!
read -r port <"$scratch/port"
ask=(lh run "Say where you are" -C served --preset direct --agent compat:scripted --max-time 30s)
expect 0 "Served at localhost:$port" "${ask[@]}" --base-url "http://localhost:$port/v1"

echo "static: the system's plug-ins for names, which would crash it, are not loaded"
printf 'hosts: myhostname files\npasswd: systemd files\n' >"$scratch/nsswitch.conf"
plugins=$(dirname "$(find "$LH_REAL/name-services" -name libnss_myhostname.so.2)")
with_plugins=(
  --ro-bind "$scratch/nsswitch.conf" /etc/nsswitch.conf --ro-bind "$plugins" /mnt --setenv LD_LIBRARY_PATH /mnt
)
expect 0 "Served at localhost:$port" "${with_plugins[@]}" "${ask[@]}" --base-url "http://localhost:$port/v1"
expect 2 "set LH_HOME" "${with_plugins[@]}" --unshare-user --uid 4242 --unsetenv HOME lh runs

echo "static: what needs certificates or git is refused, with the cure"
expect 2 "Install the system's CA certificates" "${ask[@]}" --base-url "https://localhost:$port/v1"
expect 2 "this needs git" lh run "Write a greeting" -C scripted --branch night \
  --check "grep -q hello greeting" --agent "command:sh /home/greeter.sh"
