# shellcheck shell=bash
# Inputs of a given size for limits_test.cpp, which reads this file before each case.

# COUNT TEXT
repeat() { yes -- "$2" 2>/dev/null | head -n "$1" | tr -d '\n'; }

# COUNT ITEM: with commas between
list() { repeat $(($1 - 1)) "$2," && echo "$2"; }

# COUNT [INSIDE]
nested() { repeat "$1" '[' && printf %s "${2-}" && repeat "$1" ']'; }

# NUMBER BYTES
little_endian() {
  for ((i = 0; i < $2; ++i)); do
    printf -v byte '\\x%02x' $(($1 >> 8 * i & 255))
    printf %b "$byte"
  done
}

# LENGTH TEXT: the text, and spaces up to that length
padded() { printf %s "$2" && head -c $(($1 - ${#2})) /dev/zero | tr '\0' ' '; }

# OPCODES REST [KEYS]: a.pt, in the format of torch.save that is no zip archive
pt() { printf '\x80\2\x8a\n\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.}.%b.]%b.%b' "$1" "${3-}" "$2" >a.pt; }

# COUNT: a.pt, with one byte that many times
expanded_pt() {
  local count='' storage='(U\x07storagectorch\nByteStorage\nU\x010U\x03cpuK\x01NtQ'
  for ((i = 0; i < 8; ++i)); do count+=$(printf '\\x%02x' $(($1 >> 8 * i & 255))); done
  pt "ctorch._utils\n_rebuild_tensor_v2\n(${storage}K\x00\x8a\x08$count\x85K\x00\x85\x89}tR" \
    '\x01\x00\x00\x00\x00\x00\x00\x00x' 'U\x010a'
}

# FILE [FLAG...]
compare_with_copy() { cp -r "$1" "copy-$1" && twinproof compare "copy-$1" "$@"; }

# STEP [VARIABLES]: a ledger of one step
ledger() { printf '%s\n' 'version = 1' '[vars]' "${2-}" '[[row]]' 'id = "R"' '[[row.step]]' "$1" >twinproof.toml; }

# STEP [VARIABLES]
check() { ledger "$@" && twinproof check; }

# FLAG...
list_rows() { ledger 'run = "true"' && twinproof run --list "$@"; }

# HEADER [SAMPLES]: one frame
score() {
  { printf '%s\nFRAME\n' "$1" && head -c "${2-0}" /dev/zero; } >a.y4m
  twinproof score -r a.y4m -d a.y4m --backend cpu -n --feature psnr "${@:3}"
}

# FLAG...
score_tiny() { score 'YUV4MPEG2 W2 H2' 6 "$@"; }

# UID DIMS STRIDES
tensor() { printf '{"uid": %s, "dims": [%s], "strides": [%s], "data_type": "float"}' "$@"; }

# NODE TENSORS: the bundle G
graph() { mkdir -p G && echo "{\"nodes\": [{$1}], \"tensors\": [$2]}" >G/G.json; }

# DIMS STRIDES
identity() {
  graph '"type": "PointwiseAttributes", "inputs": {"operation": "identity", "in_0_tensor_uid": 0},
         "outputs": {"out_0_tensor_uid": 1}' "$(tensor 0 "$1" "$2"), $(tensor 1 "$1" "$2")"
}

# STRIDE LENGTH: the gradient of a signal of that length, from one feature
gradient() {
  graph "\"type\": \"ConvolutionBwdAttributes\", \"inputs\": {\"dy_tensor_uid\": 0, \"w_tensor_uid\": 1},
         \"outputs\": {\"dx_tensor_uid\": 2}, \"parameters\": {\"conv_mode\": \"CROSS_CORRELATION\",
         \"stride\": [$1], \"dilation\": [1], \"pre_padding\": [0], \"post_padding\": [0]}" \
    "$(tensor 0 1,1,1 1,1,1), $(tensor 1 1,1,1 1,1,1), $(tensor 2 "1,1,$2" "$2,$2,1")"
}

# ROWS COLUMNS: one pixel, padded to that size
padded_pixel() {
  graph "\"type\": \"ResampleFwdAttributes\", \"x_tensor_uid\": 0, \"y_tensor_uid\": 1, \"window\": [$1, $2],
         \"stride\": [1, 1], \"pre_padding\": [0, 0], \"post_padding\": [$(($1 - 1)), $(($2 - 1))],
         \"resample_mode\": \"maxpool\", \"padding_mode\": \"neg_inf_pad\"" \
    "$(tensor 0 1,1,1,1 1,1,1,1), $(tensor 1 1,1,1,1 1,1,1,1)"
}

# COUNT: a sweep of so many copies of the bundle G
sweep() {
  mv G/G.json G/graph.template.json
  echo "{\"version\": 1, \"cases\": [$(seq -s, -f '{"id": "c%g", "values": {}, "metadata": {}}' "$1")]}" >G/sweep.json
}

# FLAG...
verify() { twinproof bundle verify G --out out --verification-mode cpu "$@"; }

# FLAG...
status() { git init -q . && mkdir -p .dvc && touch .dvc/config && twinproof bundle status "$@"; }
