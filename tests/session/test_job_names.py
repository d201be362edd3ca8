"""An interpreter's job is named for its script, and never for the value of an option."""

import shlex

import pytest

from pex.session.job_names import job_names

NAMES = """
perl: perl -ne print /dev/null
perl: perl -I /some/dir -e 1
perl: perl -0777 -i.bak -lpE say notes.txt
perl: perl -eprint notes.txt
perl: perl - notes.txt
tool.pl: perl -w -I lib -Ilib -Mfeature -MPOSIX -d:Trace -pie bin/tool.pl -e 1
ruby: ruby -r json -ne print notes.txt
tool.rb: ruby -I lib -rdate -C /srv -E utf-8 --disable gems -W0 tool.rb
node: node -p process.version
node: node --eval=1 first
app.js: node -r dotenv/config --import tsx --env-file .env --max-old-space-size=99 --inspect app.js
bash: bash -o pipefail -Eec true name
sh: sh -s first
build.sh: bash -euo pipefail +O extglob +x --rcfile rc -- build.sh -c
lua: lua -l json -e x
game.lua: lua -e x game.lua
php: php -r 1 first
php: php -S localhost:80 -t public
index.php: php -c php.ini -d short_open_tag -f index.php
"""


@pytest.mark.parametrize("line", NAMES.strip().splitlines())
def test_the_name_of_an_interpreters_job(line):
    name, *command = shlex.split(line)
    assert job_names(command[0], command)[0] == name.removesuffix(":")
