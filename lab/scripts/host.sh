# shellcheck shell=sh
# Turns an image into a host that an ordinary user with sudo reaches over ssh.
export DEBIAN_FRONTEND=noninteractive
if [ ! -x /usr/sbin/sshd ]; then
    if command -v apt-get; then
        apt-get update
        apt-get install --yes --no-install-recommends python3 openssh-server sudo
    else
        dnf install --assumeyes python3 openssh-server openssh-clients sudo shadow-utils findutils tar
    fi
fi
useradd --create-home --shell /bin/bash "$LAB_USER"
echo "$LAB_USER ALL=(ALL) NOPASSWD: ALL" >"/etc/sudoers.d/$LAB_USER"
# Each container makes its own host keys when it starts.
rm -f /etc/ssh/ssh_host_*
