# shellcheck shell=bash
# Starts real servers on loopback, and stops them when the calling script exits.

# shellcheck source=scripts/install.sh
source scripts/install.sh

servers=$(mktemp -d)
trap stop_servers EXIT

stop_servers() {
  [[ -z ${temporal_pid-} ]] || { kill "$temporal_pid" && wait "$temporal_pid"; } || true
  [[ ! -e $servers/data/postmaster.pid ]] || "$servers/pg_ctl" stop --mode=immediate
  rm -rf "$servers"
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Sets LH_TEST_POSTGRES to its URL, and LH_TEST_POSTGRES_FOLDER to where `pg_ctl` and `ca.pem` are.
start_postgres() {
  local LH_REAL=$LH_REAL as_user=() port
  if ((EUID == 0)); then
    # Postgres refuses to run as root, and nobody else can read root's cache.
    LH_REAL=/var/cache/longhorizon
    as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  fi
  install_conda postgres postgresql=18
  local bin=$LH_REAL/postgres/bin
  port=$(free_port)
  local certify=("$bin/openssl" req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -quiet)
  (
    cd "$servers" || exit
    "${certify[@]}" -subj /CN=test-ca -keyout ca.key -out ca.pem
    "${certify[@]}" -subj /CN=localhost -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
      -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
    echo test-password >password
    cat >pg_ctl <<END
#!/bin/sh
cd '$servers' && exec ${as_user[*]} '$bin/pg_ctl' --pgdata=data --log=postgres.log --silent "\$@"
END
    chmod +x pg_ctl
    ((EUID != 0)) || chown -R nobody .
    "${as_user[@]}" "$bin/initdb" --pgdata=data --username=lh --pwfile=password --auth=scram-sha-256 \
      --encoding=UTF8 --no-locale --set port="$port" --set listen_addresses=127.0.0.1 \
      --set unix_socket_directories= --set max_connections=300 --set ssl=on \
      --set ssl_cert_file="$servers/server.pem" --set ssl_key_file="$servers/server.key" >/dev/null
    ./pg_ctl start
  )
  export LH_TEST_POSTGRES=postgres://lh:test-password@localhost:$port/postgres
  export LH_TEST_POSTGRES_FOLDER=$servers
}

# Sets LH_TEST_TEMPORAL to its address.
start_temporal() {
  install_conda temporal temporalio-cli=1.7
  local port temporal=(env -i HOME="$servers" "$LH_REAL/temporal/bin/temporal")
  port=$(free_port)
  export LH_TEST_TEMPORAL=127.0.0.1:$port
  "${temporal[@]}" server start-dev --headless --ip 127.0.0.1 --port "$port" \
    >"$servers/temporal.log" 2>&1 &
  temporal_pid=$!
  for _ in {1..120}; do
    "${temporal[@]}" workflow count --address "$LH_TEST_TEMPORAL" &>/dev/null && return
    sleep 0.5
  done
  cat "$servers/temporal.log" >&2
  return 1
}
