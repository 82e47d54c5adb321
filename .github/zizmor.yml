rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions go by tag, so that the workflows that init writes get their fixes.
        actions/*: ref-pin
        # The placeholder in the examples. "init --uses" takes a commit as well as a tag.
        OWNER/*: ref-pin
        '*': hash-pin
