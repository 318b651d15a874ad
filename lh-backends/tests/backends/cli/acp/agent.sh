# The words in which tests script an agent. Each line that it is sent is kept in $NOTES/heard.
echo $$ >> "$NOTES/pids"
take() { IFS= read -r line || exit 0; printf '%s\n' "$line" >> "$NOTES/heard"; }
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
request() { take; id=$((${id:-0} + 1)); }
answer() { send "\"id\":$id,\"result\":$1"; }
fail() { send "\"id\":$id,\"error\":{\"code\":$1,\"message\":\"$2\",\"data\":${3:-null}}"; }
greet() { request; answer "{\"protocolVersion\":1${1:+,$1}}"; }
open_session() { request; answer "{\"sessionId\":\"s\",\"configOptions\":${1:-[]}}"; }
begin() { greet; open_session; request; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":{\"sessionUpdate\":\"$1\",$2}}"; }
say() { update agent_message_chunk "\"content\":{\"type\":\"text\",\"text\":\"$1\"}${2:+,\"messageId\":\"$2\"}"; }
tool() { update tool_call "\"toolCallId\":\"$1\",\"title\":\"$1\",\"kind\":\"$2\",\"status\":\"in_progress\""; }
tool_gives() { update tool_call_update "\"toolCallId\":\"$1\",\"status\":\"${3:-completed}\",\"rawOutput\":\"$2\""; }
cost() { update usage_update "\"used\":0,\"size\":9000,\"cost\":{\"amount\":$1,\"currency\":\"${2:-USD}\"}"; }
finish() { answer "{\"stopReason\":\"${1:-end_turn}\"${2:+,\"usage\":$2}}"; }
option() { printf '{"optionId":"%s","name":"%s","kind":"%s"}' "$1" "$1" "$1"; }
# The kind was given when the call was announced, and is not repeated.
ask() {
    tool "$1" "$1"
    send "\"id\":\"$1\",\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s\",\"toolCall\":{\"toolCallId\":\"$1\"},\"options\":[$(option allow_always),$(option "${2:-allow_once}"),$(option reject_once)]}"
    take
}
