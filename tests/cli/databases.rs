//! The databases that a project's own files name, with no settings: real servers in real sandboxes.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const COMPOSE: &str = r#"
x-login: &login
  POSTGRES_USER: ${DB_LOGIN:-shop}
  POSTGRES_PASSWORD: ${SECRET:?set it}
services:
  db:
    image: docker.io/library/postgres:alpine # any release
    environment:
      <<: *login
      POSTGRES_DB: orders
    ports: ["127.0.0.1:${PORT_OF_DB:-5544}:5432"]
    volumes:
      - ./db/init:/docker-entrypoint-initdb.d:ro
  metrics:
    image: prometheuscommunity/postgres-exporter
  web:
    build: .
    environment:
      - SHOP_DSN=postgres://shop:${SECRET}@db:5432/orders
"#;
const WHO: &str = "-qAtc 'select current_user, current_database()'";

fn project(files: &[(&str, &str)]) -> World {
    let world = World::with_plan(ONE_TASK);
    world.commit(files);
    world
}

/// What the Generator's commands print.
fn printed(world: &World, commands: &[&str]) -> Vec<String> {
    let work = commands.iter().map(|command| bash(command));
    let work = work.chain([blocking()]).collect();
    world.cast(Cast::default().part(GENERATOR, "1", 0, work));
    world.start().exits(3);
    let results = world.results(GENERATOR, "1");
    let text = |result: &String| result.trim_end_matches("\n[exit code 0]").to_owned();
    results.iter().map(text).collect()
}

#[test]
fn a_role_is_told_of_the_memory_limit_and_its_database_comes_back() {
    require("psql");
    let mut world = project(&[("a.py", "")]);
    world.settings = "[limits]\nmemory_mb = 150\n[verify.services.db]\nkind = 'postgres'".into();
    // Files in memory are no one process's, so everything in the sandbox is ended.
    let greedy = "head -c 200M /dev/zero > /dev/shm/big; sleep 50";
    let results = printed(&world, &[greedy, "psql -qAtc 'select 6 * 7'"]);
    has(&results[0], "memory limit of 150 MB");
    has(&results[0], "[stopped at the limit on memory]");
    assert_eq!(results[1], "42");
}

#[test]
fn the_compose_files_postgres_is_filled_anew_for_the_generator_and_for_each_check() {
    require("psql");
    let world = project(&[
        (
            "docker-compose.yml",
            &format!("\u{feff}{}", COMPOSE.replace('\n', "\r\n")),
        ),
        (".env", "SECRET=hush\r\n"),
        (
            "db/init/1 tables.sql",
            "create table orders (id int primary key);",
        ),
        (
            "db/init/2-rows.sh",
            "psql -U \"$POSTGRES_USER\" -c 'insert into orders values (1)'",
        ),
    ]);
    let store = "import os, subprocess\n\ndef place(id):\n    sql = f'insert into orders values ({id}); select sum(id) from orders'\n    \
                 return int(subprocess.check_output(['psql', os.environ['SHOP_DSN'], '-qAtc', sql]))\n";
    let test = "import unittest\nfrom store import place\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(place(7), 8)\n";
    let check = "python3 -m unittest test_store";
    let work = vec![
        write("store.py", store),
        write("test_store.py", test),
        // An address in the project's code works too.
        bash(&format!(
            "echo $SHOP_DSN; psql -h localhost -p 5544 -U shop orders {WHO}"
        )),
        bash(check),
        complete(check, &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0);
    assert_eq!(
        world.results(GENERATOR, "1")[2],
        "postgres://shop:hush@127.0.0.1:5544/orders\nshop|orders\n[exit code 0]"
    );
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(world.read(".env"), "SECRET=hush\r\n");
}

#[test]
fn each_packages_example_leads_to_a_local_database_and_never_to_the_one_that_it_names() {
    let remote = "DATABASE_URL=\"postgresql+psycopg://ada:real-secret@db.hosted.invalid:6543/live?sslmode=require&schema=a\"\nGREETING=hello\nPORT=1\n";
    let parts = "DB_HOST=<your host>\nDB_USER=bob\nDB_NAME=jobs\nDATABASE_URL=\nPORT=2\nVECTOR_DB_HOST=vectors\n";
    let world = project(&[
        (
            "api/package.json",
            r#"{"scripts": {"db:migrate": "psql -d live -c 'create table made (n int)'"}}"#,
        ),
        ("api/.env.sample", remote),
        ("worker/package.json", r#"{"scripts": {"test": "true"}}"#),
        ("worker/.env.template", parts),
    ]);
    let worker = format!("psql -h $DB_HOST -p $DB_PORT -U $DB_USER $DB_NAME {WHO}");
    let said = printed(
        &world,
        &[
            ". api/.env; echo \"$DATABASE_URL\"; psql -U ada live -qAtc 'select count(*) from made'",
            &worker,
            "echo $GREETING $(printenv PORT || echo none) $VECTOR_DB_HOST; env | cat - */.env | grep -c 'hosted\\|real-secret'; true",
        ],
    );
    assert_eq!(
        said,
        [
            "postgresql+psycopg://ada:test@127.0.0.1:5432/live?sslmode=disable&schema=a\n0",
            "bob|jobs",
            "hello none vectors\n0"
        ]
    );
}

#[test]
fn where_ports_are_the_machines_the_variables_carry_a_free_one_and_no_script_migrates() {
    let mut world = project(&[
        (
            "package.json",
            r#"{"scripts": {"migrate": "touch migrated"}}"#,
        ),
        (
            ".env",
            "POSTGRES_SERVER=localhost\nPOSTGRES_PORT=5432\nPOSTGRES_USER=ada\nPOSTGRES_DB=app\n",
        ),
        (
            ".env.test",
            "POSTGRES_DB=app_test\nTEST_URL=postgres://ada@localhost/app_test\n",
        ),
    ]);
    world.settings = "[sandbox]\nnetwork = true".into();
    let command = format!(
        "[ $POSTGRES_PORT != 5432 ] && [ ! -e migrated ] && psql -h $POSTGRES_SERVER -p $POSTGRES_PORT -U ada app {WHO} && psql $TEST_URL {WHO}"
    );
    assert_eq!(printed(&world, &[&command]), ["ada|app\nada|app_test"]);
}

#[test]
fn the_settings_win_over_what_is_detected() {
    let files = [(
        ".env.example",
        "DATABASE_URL=postgres://ada@localhost/app\n",
    )];
    let nothing_else = "pg_isready -q -h 127.0.0.1 -p 5432 || echo alone";
    let mut world = project(&files);
    world.settings = "[verify.services.db]\nkind = 'postgres'".into();
    let who = format!("psql $DATABASE_URL {WHO}");
    assert_eq!(
        printed(&world, &[&who, nothing_else]),
        ["postgres|test", "alone"]
    );

    let mut world = project(&files);
    world.settings = "[verify]\nenv = { DATABASE_URL = 'sqlite://' }".into();
    assert_eq!(
        printed(&world, &["echo $DATABASE_URL", nothing_else]),
        ["sqlite://", "alone"]
    );
}

#[test]
fn a_database_that_a_task_brings_starts_at_the_next_install() {
    let world = World::with_plan(ONE_TASK);
    let compose = "services:\n  db:\n    image: postgres\n    environment: [POSTGRES_USER=ada]\n";
    let install = || Reply::call("install_dependencies", json!({}));
    let work = vec![
        write("compose.yaml", compose),
        install(),
        bash("psql $DATABASE_URL -c 'create table kept as select current_user'"),
        install(),
        bash("psql $DATABASE_URL -qAtc 'table kept'"),
        blocking(),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 0, work));
    world.start().exits(3);
    assert_eq!(world.results(GENERATOR, "1")[4], "ada\n[exit code 0]");
}

#[test]
fn a_database_that_does_not_start_stops_nothing_and_a_failing_check_says_why() {
    let aliases: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    let world = project(&[
        ("compose.yml", "services:\n  cache:\n    image: redis:7\n"),
        ("compose.dev.yml", "services: [not: {closed"),
        ("compose.test.yml", &format!("a0: &a0 x\n{aliases}")),
    ]);
    world.commit(&[("notes.md", "More.\n")]);
    let broken = world.home.join("shadows/redis-server");
    put(&broken, "#!/bin/sh\nexec /bin/false \"$@\"");
    world.sh(&format!("chmod +x '{}'", broken.display()));
    let verify = |check| world.run(&["verify", "--base", "HEAD~1", "--check", check, "--json"]);
    verify("test -z \"$REDIS_URL\"").exits(0);
    has(
        &verify("false").exits(3).out,
        "The Redis that compose.yml names stopped as it started",
    );
}

#[test]
fn redis_mysql_and_mongodb_are_fetched_and_take_the_projects_logins() {
    let compose = "services:
  cache:
    image: valkey/valkey:8
    command: valkey-server --requirepass hush
  sql:
    image: mariadb:11
    environment: {MARIADB_USER: ada, MARIADB_PASSWORD: \"it's\", MARIADB_DATABASE: shop}
    volumes: ['./schema.sql:/docker-entrypoint-initdb.d/1.sql']
  documents:
    image: mongo
    environment: {MONGO_INITDB_ROOT_USERNAME: bob, MONGO_INITDB_ROOT_PASSWORD: p@ss}
";
    let example = "REDIS_URL=rediss://cache.hosted.invalid:6380/2\nDB_CONNECTION=mysql\nDB_HOST=sql\nDB_USERNAME=ada\nDB_PASSWORD=it's\n\
                   MONGO_URI=mongodb://bob:p%40ss@documents/shop?authSource=admin&replicaSet=rs0\n";
    let world = project(&[
        ("compose.yaml", compose),
        (".env.example", example),
        ("schema.sql", "create table orders as select 7 as id;"),
        ("shop.py", ""),
        ("requirements.txt", "pymongo\nredis\n"),
    ]);
    let python = |code: &str| format!("python -c \"import os, pymongo, redis; print({code})\"");
    let said = printed(
        &world,
        &[
            &python(
                "redis.from_url(os.environ['REDIS_URL']).incr('n'), ':hush@' in os.environ['REDIS_URL']",
            ),
            "MYSQL_PWD=$DB_PASSWORD mysql --no-defaults -h $DB_HOST -P $DB_PORT -u $DB_USERNAME shop -Ne 'table orders'",
            &python(
                "pymongo.MongoClient(os.environ['MONGO_URI']).get_database().command('connectionStatus')['authInfo']['authenticatedUsers']",
            ),
        ],
    );
    assert_eq!(said, ["1 True", "7", "[{'user': 'bob', 'db': 'admin'}]"]);
}
