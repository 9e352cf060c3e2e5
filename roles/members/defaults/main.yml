---
members_roll_back: false
