#!/bin/sh
# A scripted MCP server. $PAGES is `three` or `endless`.
count=0
tool() { printf '{"name":"%s","description":"%s","inputSchema":{}%s}' "$1" "$2" "${3-}"; }
say() { result=$(printf '{"content":[{"type":"text","text":"%s"}],"isError":%s}' "$1" "${2-false}"); }
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $PAGES$line in
    *'"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    endless*tools/list*) result="{\"tools\":[$(tool count Counts)],\"nextCursor\":\"same\"}" ;;
    *'"cursor":"3"'*) result="{\"tools\":[$(tool die Dies),$(tool hang Hangs)]}" ;;
    *'"cursor":"2"'*) result="{\"tools\":[$(tool noisy Shouts),$(tool a.b Fails)],\"nextCursor\":\"3\"}" ;;
    *tools/list*)
      result="{\"tools\":[$(tool count Counts ',"annotations":{"readOnlyHint":true}')],\"nextCursor\":\"2\"}" ;;
    *'"count"'*) count=$((count + 1)); say "count $count" ;;
    *'"noisy"'*) head -c 1000000 /dev/zero >&2; say quiet ;;
    *'"a.b"'*) say refused true ;;
    *'"die"'*) echo "out of luck" >&2; exit 1 ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
