#!/bin/sh
# Stands in for VMAFx's tools/vmaf: it writes a log for whatever is asked. On a GPU backend, FAULT=fallback
# computes on the CPU and says so, FAULT=drift moves every value by 1e-3, and FAULT=crash dies.
echo "$*" >>calls.txt
frames=48 backend=cpu features=''
while [ $# -gt 0 ]; do
  case $1 in
    --frame_cnt) frames=$2 ;;
    --backend) backend=$2 ;;
    --feature) features="$features ${2%%=*}" ;;
    -o) output=$2 ;;
  esac
  shift
done
offset=0 ran_on=$backend
[ "$backend" = cpu ] || case ${FAULT:-} in
  fallback) ran_on=cpu && echo "no twin for this size; computing it on the CPU" >&2 ;;
  drift) offset=0.001 ;;
  crash) kill -SEGV $$ ;;
esac

awk -v frames="$frames" -v features="${features:-vmaf}" -v backend="$backend" -v ran_on="$ran_on" -v offset="$offset" '
  BEGIN {
    count = split(features, names, " ")
    for (i = 1; i <= count; i++) {
      sub("_" backend "$", "", names[i])
      twins = twins (i > 1 ? "," : "") "{\"extractor\": \"" names[i] (ran_on == "cpu" ? "" : "_" ran_on) "\"}"
      keys = keys " " (names[i] == "adm" ? "integer_adm2 integer_aim integer_adm3" : names[i] == "motion" ? "integer_motion2" : names[i])
    }
    count = split(keys, key, " ")
    printf "{\"version\": \"%s\", \"backend_used\": \"%s\", \"feature_backends\": [%s], \"frames\": [", backend, ran_on, twins
    for (n = 0; n < frames; n++) {
      printf "%s{\"frameNum\": %d, \"metrics\": {", (n > 0 ? "," : ""), n
      for (i = 1; i <= count; i++) printf "%s\"%s\": %.17g", (i > 1 ? "," : ""), key[i], i + 1 / (n + 3) + offset
      printf "}}"
    }
    printf "], \"pooled_metrics\": {\"%s\": {\"mean\": %.17g}}}\n", key[1], 1 / 3 + offset
  }' >>"$output"
