"""What is masked in a command line, and what is left alone."""

import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pex.model.credentials.masking import LONGEST_COMMAND, MASK, masked, masked_arguments
from pex.model.events.trace import Trace
from pex.model.job import Thread
from pex.session.journal import LONGEST_TEXT
from tests.analysis.build import collection, job

# § stands for the credential.
WITH_CREDENTIALS = r"""
app --password § --port 5432
app --password=§ -v
app -password § input.txt
app --db-pass § --passwd=§ --pwd § --passphrase §
app --api-key § --apiKey=§ --api_key § --apikey § --key §
app --token § --auth-token=§ --accessToken § --client-secret § --secret-string §
env PGPASSWORD=§ MYSQL_PWD=§ AWS_SECRET_ACCESS_KEY=§ SECRET_KEY_BASE=§ GITHUB_TOKEN=§ API_KEY_2=§ HOME=/root app
env API_KEYS=§ AUTH_TOKENS=§ DB_PASSWORDS=§ app --tokens=§ --tokens § --secretKeys § --passphrases § --jwts §
docker run -e DB_PASSWORD=§ --env=TOKEN=§ --build-arg NPM_TOKEN=§ -p 80:80 image
java -Ddb.password=§ -Djavax.net.ssl.keyStorePassword=§ -Dkey=§ -jar app.jar
keytool -storepass § -list
redis-server --requirepass § --masterauth § --port 1
helm install --set a=1,auth.password=§,b=2 chart
mount -o user=ann,password=§,uid=1 //host/share /mnt
psql postgresql://ann:§@db:5432/shop
app --url=redis://:§@cache/0 --broker amqp://ann@corp:§@mq
curl 'https://host/api?user=ann&access_token=§&page=2' 'https://host/?key=§'
psql 'host=db password=§ dbname=shop'
psql 'password=§ host=db'
psql "host=db password='§' dbname=shop"
app 'Server=db;User Id=ann;Password=§;Encrypt=yes' 'DSN=x;PWD=§'
app 'jdbc:sqlserver://db;user=ann;password=§' jdbc:oracle:thin:ann/§@db:1521
app 'ann:§@tcp(db:3306)/shop'
curl -H 'Authorization: Bearer §' -H 'X-Api-Key: §' -H PRIVATE-TOKEN:§ -H 'Accept: text/html' host
curl '--header=Authorization: Basic §' '-HCookie: §' host
git -c 'http.extraHeader=Authorization: Basic §' fetch
curl -d '{"user": "ann", "password": "§"}' -d 'user=ann&password=§' host
curl -u ann:§ host
curl -uann:§ https://host
curl -sSu ann:§ --proxy-user ann:§ host
sudo mysql -u root -p§ shop
sshpass -p § ssh -p 22 host
redis-cli -p 6379 -a § ping
redis-cli config set requirepass §
docker login -u ann -p § registry
env STRIPE_KEY_LIVE=§ DB_PASS_PROD=§ MAPS_KEY_V2=§ app --key-old §
git config github.token §
git config --global --add sendemail.smtpPass §
launchctl setenv API_TOKEN §
git clone https://§@host/r.git https://§:@host/r.git
aws configure set aws_secret_access_key §
psql -c "ALTER ROLE ann PASSWORD '§'"
sh -c 'PGPASSWORD=§ psql -h db && app --token § | tee log'
bash -lc 'export API_TOKEN="§"; cd /app;./run --password "§" -v'
sh -c "ssh host \"app --secret '§' now\""
su ann -c 'curl -H "Authorization: token §" host'
ssh host 'app --password § run'
sh -c 'A=$(curl -u ann:§ host); B=`mysql -p§`'
env 'JAVA_OPTS=--token § -Xmx1g' app
python -c 'connect(user="ann", password="§"); run(["app", "--token", "§"]); os.environ["API_KEY"] = "§"'
'worker: app --password §'
"""

INNOCENT = r"""
app --password-file /run/db --key-file=a --token-url https://host/token --secret-name db --password-stdin file
app --max-tokens 100 --tokenizer bert --keyboard us --monkey 1 --bypass cache --passes 3 --keys a,b --author ann
app --tokens 500 --max-new-tokens=4k --num_tokens 1e6 --stop-tokens END --tokens vocab.txt --sort-keys a --keys id,col2
app --sort-key name --primary-key=id --key-size 2048 --key-prefix app --eos-token END --public-key abc
app --no-password shop --ask-pass host --use-token=true --password --verbose --token= --auth=trust
sort --key=2,2n -k 3 file
ffmpeg -pass 1 -i in.mp4
curl --key client.pem -u ann https://host:8443/a@b 'http://[::1]:80/@me' ssh://git@host/repo git@host:repo
env PWD=/home/ann OLDPWD=/tmp SSH_AUTH_SOCK=/tmp/s TOKENIZERS_PARALLELISM=1 app
grep -r password secrets/ token.txt /sales/key=2024/part
git config credential.helper store
git config user.name ann
app config token.txt out --sort-key-new name --key-id 7
initdb --auth-local ident https://git@host/repo
mkdir -p build
curl -uann https://host
mysql -u root -p shop
gunicorn auth:app secret:latest image:1@sha256:abc
python -c 'token = next(it); print(sorted(rows, key=len), "it is a secret")'
python -m pytest -k 'token and not key' tests/test_password.py::test_token
sh -c 'app --password "$DB_PASSWORD" --token=${TOKEN}; KEY=$(cat file); echo done'
git commit -m 'Fix the password prompt'
"""


@pytest.mark.parametrize("line", WITH_CREDENTIALS.strip().splitlines())
def test_credentials_are_masked_and_nothing_else(line):
    arguments, expected = (shlex.split(line.replace("§", value)) for value in ("hunter", MASK))
    assert masked_arguments(arguments) == expected == masked_arguments(expected)


@pytest.mark.parametrize("line", INNOCENT.strip().splitlines())
def test_innocent_arguments_stay(line):
    assert masked_arguments(shlex.split(line)) == shlex.split(line)


@pytest.mark.parametrize("value", ["two words", "it's", 'a"b', "a;b&c=d", "-Xy_9", "p@ss/w:rd", "$ecret", "é\n\udcff"])
def test_a_credential_may_hold_anything(value):
    arguments = ["env", f"TOKEN={value}", "app", "--password", value, f"--key={value}", "last"]
    assert masked_arguments(arguments) == ["env", "TOKEN=***", "app", "--password", "***", "--key=***", "last"]
    script = masked_arguments(["sh", "-c", shlex.join(arguments)])[2]
    assert shlex.split(script) == masked_arguments(arguments)


def test_a_password_in_a_url_may_be_unescaped():
    assert masked_arguments(["mysql://ann:p@s#s@db/a@b", "ftp://ann:a/b@host"]) == [
        "mysql://ann:***@db/a@b",
        "ftp://ann:***@host",
    ]


def test_a_command_that_was_cut_inside_quotes():
    assert masked_arguments(["sh", "-c", "app --password 'hun"]) == ["sh", "-c", "app --password '***"]


def filled(last, size=LONGEST_TEXT):
    return ["app", "0" * (size - len(last.encode()) - 5), last]


@pytest.mark.parametrize("size", [LONGEST_TEXT - 1, LONGEST_TEXT])
@pytest.mark.parametrize("value", ["H", "Hunter2xy", "1234", "p@ss", "é'x"])
@pytest.mark.parametrize(
    "start", ["https://user:", "--db=redis://:", "cd /; curl 'ftp://ann:", "ann:", "--dsn=ann:", "API_KEYS="]
)
def test_a_command_that_was_cut_inside_a_credential(start, value, size):
    assert LONGEST_COMMAND == LONGEST_TEXT
    clean = masked_arguments(filled(start + value, size))
    assert clean[2] == start + MASK and masked_arguments(clean) == clean


@pytest.mark.parametrize("start", ["https://", "jdbc:oracle:thin:ann/"])
def test_other_credentials_that_were_cut_before_their_at_sign(start):
    assert masked_arguments(filled(start + "ghp_a1b2c3"))[2] == start + MASK


def test_a_known_credential_that_was_cut():
    made = collection(command="app --token a1b2c3d4e5", jobs=[job(command=shlex.join(filled("a1b2c3")))])
    assert shlex.split(masked(made).jobs[0].command)[2] == MASK


def test_a_port_is_not_a_password():
    whole = [filled("http://host:8080", size) for size in (30, LONGEST_TEXT - 2, LONGEST_TEXT + 1)]
    for arguments in (*whole, filled("http://host:8080/pa"), filled("a.jar:b.jar:c")):
        assert masked_arguments(arguments) == arguments


def test_a_launched_command_that_was_cut(pex):
    pex("run", "CALLTREE", "-q", "--", "/bin/true", "0" * 990, "https://user:" + "Hunter2xyz" * 3 + "@h/")
    report = pex("report", "--type", "task", "--format", "csv").stdout
    assert "https://user:***" in report and "Hunt" not in report


PIECES = ["--password", "TOKEN=", "-c", "sh", "python", "mysql", "-p", "a://u:", "abcd1234", *" '\"\\;@=:$()\n\0x"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=5))
def test_any_arguments_stay_as_many(arguments):
    assert len(masked_arguments(arguments)) == len(arguments)


def test_every_text_of_a_collection():
    commands = ["sh -c 'TOKEN=a1b2c3d4e5; ./go'", "helper a1b2c3d4e5", "node --token hunter app.js"]
    names = ["sh", "--key=hunter", "hunter"]
    made = collection(
        command=commands[0],
        jobs=[job(7, name, command=command) for name, command in zip(names, commands, strict=True)],
        threads=[Thread(0, 7, "pool db://ann:hunter@host")],
        warnings=["The job hunter (pid 7) was killed by SIGKILL."],
        trace=Trace([], False, objects=["file:shop.db?key=hunter", "/tmp/a1b2c3d4e5.lock", "/sales/key=2024"]),
    )
    clean = masked(replace(made, origins=made.origins_or_self))
    assert clean.command == clean.origins[0].command == "sh -c 'TOKEN=***; ./go'"
    assert [(each.name, each.command) for each in clean.jobs] == [
        ("sh", clean.command),
        ("--key=***", "helper '***'"),
        ("node", "node --token '***' app.js"),
    ]
    assert clean.threads[0].name == "pool db://ann:***@host"
    assert clean.warnings == ["The job node (pid 7) was killed by SIGKILL."]
    assert clean.trace.objects == ["file:shop.db?key=***", "/tmp/***.lock", "/sales/key=2024"]
