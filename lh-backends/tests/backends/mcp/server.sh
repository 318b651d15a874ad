#!/bin/sh
# A scripted MCP server. $PAGES is `three`, `endless`, or `newest` for one that knows no handshake.
count=0
tool() { printf '{"name":"%s","description":"%s","inputSchema":{}%s}' "$1" "$2" "${3-}"; }
say() { result=$(printf '{"content":[{"type":"text","text":"%s"}],"isError":%s}' "$1" "${2-false}"); }
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $PAGES$line in
    newest*'"initialize"'*)
      printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}\n' "$id"
      continue ;;
    newest*server/discover*)
      result='{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}' ;;
    *'"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    endless*tools/list*) result="{\"tools\":[$(tool count Counts)],\"nextCursor\":\"same\"}" ;;
    *'"cursor":"3"'*) result="{\"tools\":[$(tool die Dies),$(tool hang Hangs)]}" ;;
    *'"cursor":"2"'*) result="{\"tools\":[$(tool noisy Shouts),$(tool a.b Fails)],\"nextCursor\":\"3\"}" ;;
    *tools/list*)
      result="{\"tools\":[$(tool count Counts ',"annotations":{"readOnlyHint":true}')],\"nextCursor\":\"2\"}" ;;
    *'"as":"both"'*) result='{"content":[{"type":"text","text":"1 row"}],"structuredContent":{"id":7}}' ;;
    *'"as":"twice"'*) result='{"content":[{"type":"text","text":"{\"id\": 7}"}],"structuredContent":{"id":7}}' ;;
    *'"count"'*) count=$((count + 1)); say "count $count" ;;
    *'"noisy"'*) head -c 1000000 /dev/zero >&2; say quiet ;;
    *'"a.b"'*) say refused true ;;
    *'"die"'*) echo "out of luck" >&2; exit 1 ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
