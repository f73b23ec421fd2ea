"""What a study is asked to run, checked before anything runs."""
