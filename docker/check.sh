#!/usr/bin/env bash
# Build an image with buildah and run it, with no Docker engine and no registry. Run it as root,
# after `make install`.
#   docker/check.sh server FILE.fits    classifies the file through the server
#   docker/check.sh training            trains the demo
set -euo pipefail
image=$1 file=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."

work=$(mktemp -d)
chmod 755 "$work"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run")

debootstrap --variant=minbase --include=ca-certificates bookworm "$work/root" >/dev/null
# As in the default base, Python goes into /usr/local. It is the one that `make install` found.
prefix=$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')
[ "$prefix" != /usr ] || { echo "Python must be one of its own, as uv or pyenv installs." >&2; exit 1; }
tar -C "$prefix" -c --exclude={'site-packages/*',__pycache__,'*.a',test,idlelib,'*tcl*','libtk*','tk8*'} bin lib |
    tar -C "$work/root/usr/local" -x
# The default base has no debugging symbols either.
find "$work/root/usr/local" -type f -size +100k \( -name '*.so*' -o -name 'python3.[0-9][0-9]' \) -exec strip --strip-unneeded {} +
printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$work/root/etc/pip.conf"
rm -rf "$work"/root/{var/cache/apt,var/lib/apt/lists,usr/share/{doc,locale,man}}/*
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/root" /
"${buildah[@]}" commit --quiet --rm "$base" base >/dev/null

# Behind a package mirror, pip needs the host's certificates while it builds.
"${buildah[@]}" bud --quiet --pull-never --build-arg BASE=localhost/base -t "$image" \
    ${PIP_CERT:+--volume "$PIP_CERT:/etc/ssl/certs/ca-certificates.crt:ro"} \
    -f "docker/$image.Dockerfile" .
container=$("${buildah[@]}" from --pull-never "$image")
megabytes=$(du -sm --apparent-size "$("${buildah[@]}" mount "$container")" | cut -f1)
echo "The $image image holds $megabytes MB."
inside=("${buildah[@]}" run "$container" --)
test "$("${inside[@]}" id -u)" != 0

if [ "$image" = training ]; then
    "${inside[@]}" rgkeras train simulated_galaxies --labels 50 --out runs/demo
    exit
fi
test "$megabytes" -lt 760 # 800 million bytes.
"${inside[@]}" python -c 'import importlib.util, rasterio; assert not importlib.util.find_spec("tensorflow")'
# The container shares the host's network here, so it listens on loopback.
touch "$work/log"
"${inside[@]}" rgkeras serve /models --port 0 2>"$work/log" &
until url=$(grep -o 'http://\S*' "$work/log"); do
    kill -0 $! || { cat "$work/log"; exit 1; }
    sleep 0.2
done
curl -fsS -o /dev/null "$url/healthz"
answer=$(curl -sS -F "file=@$file" "$url/v1/models/mirabest:upload")
echo "$answer"
[[ $answer == *'"label":"FR'* ]]
