"""What each command shows in a report file. A module here is named after its command, and has:

TITLES           a finding's code -> its heading
CASES            what the command judges, in the plural
cases(record)    every one of them
picture(record)  the variables of html/templates/NAME.html

It may also have `paragraphs(record)`, the Markdown that follows the findings.
"""
