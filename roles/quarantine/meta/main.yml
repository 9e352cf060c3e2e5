---
galaxy_info:
  author: The Rankzero authors
  description: Lists the quarantine, or empties it
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bookworm]
dependencies: []
