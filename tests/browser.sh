#!/usr/bin/env bash
# Opens a report in headless Chromium, and fails if anything is missing, too wide, or fetched from elsewhere.
# Usage: tests/browser.sh [FOLDER], by default reports/.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "${1:-$(dirname "$0")/../reports}" "$work/report"

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --user-data-dir="$work/profile" --window-size=1200,900)
# Chromium's sandbox does not start as root.
[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)

for page in index lineage; do
  cat >>"$work/report/$page.html" <<'HTML'
<script>
addEventListener("load", () => {
  const faults = [...document.images].filter(image => !image.naturalWidth).map(image => "broken " + image.src);
  for (const part of document.querySelectorAll("[src], link[href]"))
    if (!/^(file|data):/.test(part.src || part.href)) faults.push("remote " + (part.src || part.href));
  if (!document.querySelector("svg text")) faults.push("no graph");
  if (document.documentElement.scrollWidth > innerWidth) faults.push("too wide");
  document.title = "checked: " + (faults.join(", ") || "fine");
});
</script>
HTML
  found=$(chromium "${flags[@]}" --dump-dom "file://$work/report/$page.html" 2>/dev/null | grep -o '<title>[^<]*')
  echo "$page.html ${found#<title>}"
  [ "$found" = "<title>checked: fine" ]
done

chromium "${flags[@]}" --print-to-pdf="$work/index.pdf" "file://$work/report/index.html" >/dev/null 2>&1
[ -s "$work/index.pdf" ]
