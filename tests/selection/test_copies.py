"""Two copies of a server. The copy is chosen by rules, so keywords will do for the tool."""

import json
from dataclasses import replace

import pytest

from router_mcp import Fallback, InputError, Router, Settings, Tool


def copy(server, about="", aliases=(), name="run_query", description="Run a query."):
    return Tool(
        f"{server}__{name}",
        description,
        server=server,
        bare_name=name,
        server_description=about,
        server_aliases=aliases,
    )


DATABASES = [copy("db-prod", aliases=("primary",)), copy("db-staging", "A nightly copy of production.")]
DESCRIBED = [copy("alpha", "The production database in Oslo."), copy("beta", "For development, in Lisbon.")]
FOLDERS = [copy("work", "Serves /srv/shared"), copy("personal", "Serves /srv/shared/mine and C:\\Users\\me")]


def select(request, tools, **asked):
    return Router.keywords().select(request, tools, settings=Settings(caution=0), **asked)


@pytest.mark.parametrize(
    ("request_", "tools", "server"),
    [
        ("Run a DELETE query on staging, not on db-prod", DATABASES, "db-staging"),
        ("run the query on db-prod", DATABASES, "db-prod"),
        ("run the query against the production database", DATABASES, "db-prod"),
        ("run the query on the primary", DATABASES, "db-prod"),
        ("On staging, run the query", DATABASES, "db-staging"),
        ("run the query anywhere but prod", DATABASES, "db-staging"),
        ("Don't run this query on prod", DATABASES, "db-staging"),
        ("Leave production alone and run the query", DATABASES, "db-staging"),
        ("It worked on staging, so now run the query on prod", DATABASES, "db-prod"),
        ("run the query on staging before it goes to prod", DATABASES, "db-staging"),
        ("query the staging_users table on prod", DATABASES, "db-prod"),
        ("Ejecuta la query de los pedidos en db-staging", DATABASES, "db-staging"),
        ("run the query in production", DESCRIBED, "alpha"),
        ("run the query on dev", DESCRIBED, "beta"),
        ("run the query in Lisbon", DESCRIBED, "beta"),
        ("query /srv/shared/plan.txt", FOLDERS, "work"),
        ("query /srv/shared/mine/plan.txt", FOLDERS, "personal"),
        ("query c:\\users\\me\\plan.txt", FOLDERS, "personal"),
        ("run the query in my work folder", FOLDERS, "work"),
        ("Lance la query sur le fichier /srv/shared/mine/plan.txt", FOLDERS, "personal"),
    ],
)
def test_the_request_says_which(request_, tools, server):
    selection = select(request_, tools)
    assert (selection.selected_tool, selection.status) == (f"{server}__run_query", "selected")


@pytest.mark.parametrize(
    ("request_", "tools"),
    [
        ("run the query", DATABASES),
        ("run_query", DATABASES),
        ("The prod release is tomorrow, so run the query", DATABASES),
        ("run the query on prod or on staging", DATABASES),
        ("query the rows that are not in staging", DATABASES),
        ("why is the query not working in test mode", DATABASES),
        ("query the users who live in Bergen", DATABASES),
        ('run the query "select 1 from prod"', DATABASES),
        ("run the query, not on prod and not on staging", DATABASES),
        ("get the query to work", FOLDERS),
        ("Lance la query ailleurs que chez les clients et jamais sur db-prod", DATABASES),
        ("Ejecuta la query pero no la hagas en db-prod", DATABASES),
        ("Roda a query no db-prod para ver os pedidos de ontem", DATABASES),
        ("Starte die query auf keinen Fall auf db-prod", DATABASES),
        ("db-prod ではなく検証用で query を実行して", DATABASES),
        ("Auf db-staging hat es geklappt, jetzt die query im Echtbetrieb starten", DATABASES),
        ("Lance la query ailleurs que chez nous et jamais dans /srv/shared/plan.txt", FOLDERS),
        ("Ejecuta la query pero no la hagas en /srv/shared/mine", FOLDERS),
    ],
)
def test_a_guess_never_looks_sure(request_, tools):
    selection = select(request_, tools)
    assert (selection.status, set(selection.callable_tools())) == ("ambiguous", set(tools))
    assert selection.confidence <= 0.5


@pytest.mark.parametrize("server", ["db-prod", "DB-Prod", "primary"])
def test_the_server_argument_leaves_only_its_tools(server):
    selection = select("run the query", DATABASES, server=server)
    assert (selection.status, [each.name for each in selection.candidates]) == ("selected", ["db-prod__run_query"])


@pytest.mark.parametrize(("server", "message"), [("qa", r"db-prod \(primary\), db-staging"), (3, "must be a string")])
def test_a_wrong_server_is_told_what_is_expected(server, message):
    with pytest.raises(InputError, match=message):
        select("run the query", DATABASES, server=server)


def test_steps_inherit_the_tasks_copy_unless_one_of_them_claims_it():
    inherited = select("query twice on staging", DATABASES, steps=["run a query", "run another query"])
    assert [(each.selection.selected_tool, each.selection.status) for each in inherited.steps] == [
        ("db-staging__run_query", "selected")
    ] * 2
    claimed = select("try it on staging, then for real", DATABASES, steps=["query on staging", "query for real"])
    assert [each.selection.status for each in claimed.steps] == ["selected", "ambiguous"]


def test_one_tool_on_both_copies_is_two_steps():
    selection = select("Run the query on staging and then run the query on prod", DATABASES)
    assert [each.selection.selected_tool for each in selection.steps] == ["db-staging__run_query", "db-prod__run_query"]


def test_the_conversation_gives_only_a_first_guess():
    selection = select("query again", DATABASES, history=[{"role": "user", "content": "count the users on staging"}])
    assert (selection.selected_tool, selection.status) == ("db-staging__run_query", "ambiguous")


def test_an_example_settles_its_own_request():
    tools = [DATABASES[0], replace(DATABASES[1], examples=("run the weekly query",))]
    assert (select("run the weekly query", tools).status, select("run a query", tools).status) == (
        "selected",
        "ambiguous",
    )


def test_the_fallback_cannot_make_a_copy_look_sure(http_server):
    reply = json.dumps({"choices": [{"message": {"content": '{"tool": "db-prod__run_query"}'}}]}).encode()
    fallback = Fallback(url=http_server(lambda _: (200, {}, reply)), below=1)
    selection = Router.keywords().select("run a query", DATABASES, settings=Settings(fallback=fallback))
    assert (selection.decided_by, selection.status, len(selection.candidates)) == ("fallback", "ambiguous", 2)
