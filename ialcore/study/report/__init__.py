"""A study as people read it: tables, figures, the HTML report and the exports."""
