//! Maven and Gradle builds, run for real. Debian's repository stands in for Maven Central.

use crate::cast::*;
use crate::proxy::internet::{Internet, Page};
use crate::world::*;

const CART: &str = "core/src/main/java/com/example/build/Cart.java";
const CART_TEST: &str = "core/src/test/java/com/example/build/CartTest.java";

fn cart(body: &str) -> String {
    format!(
        "package com.example.build;\n\npublic class Cart {{\n    static int fee() {{ return {body}; }}\n}}\n"
    )
}

/// One of its tests has always failed.
fn cart_test(fee: u32) -> String {
    format!(
        "package com.example.build;\n\nimport org.junit.*;\n\npublic class CartTest {{\n    \
         @Test public void charges() {{ Assert.assertEquals({fee}, Cart.fee()); }}\n    \
         @Test public void rounds() {{ Assert.assertEquals(1, 2); }}\n}}\n"
    )
}

fn shop(build: &[(&str, &str)]) -> (World, std::sync::Arc<Internet>) {
    let repository = std::path::Path::new("/usr/share/maven-repo");
    assert!(
        repository.join("junit").is_dir(),
        "THIS TEST NEEDS junit4. Run tests/run, which installs it."
    );
    let mut world = World::with_plan(ONE_TASK);
    let internet = Internet::of(&mut world);
    for address in [
        "https://repo.maven.apache.org/maven2/",
        "https://mirror.test/all/",
    ] {
        internet.put(address, Page::Folder(repository.into()));
    }
    world.commit(&[build, &[(CART, &cart("4")), (CART_TEST, &cart_test(4))]].concat());
    (world, internet)
}

#[test]
fn a_maven_build_of_modules_is_gated_by_its_tests_through_the_users_mirror() {
    require("mvn");
    let plugins = [("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3")].map(|(name, version)| {
        format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>")
    });
    let shop_id = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>";
    let parent = format!(
        "<project><modelVersion>4.0.0</modelVersion>{shop_id}<packaging>pom</packaging>\
         <properties><maven.compiler.release>11</maven.compiler.release></properties>\
         <modules><module>core</module></modules><build><plugins>{}</plugins></build></project>",
        plugins.concat()
    );
    let core = format!(
        "<project><modelVersion>4.0.0</modelVersion><parent>{shop_id}</parent><artifactId>core</artifactId><dependencies>\
         <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>"
    );
    let (world, internet) = shop(&[("pom.xml", &parent), ("core/pom.xml", &core)]);
    put(
        &world.home.join(".m2/settings.xml"),
        "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://mirror.test/all</url></mirror></mirrors></settings>",
    );
    let check = "mvn -B --fail-at-end test";
    let test = cart_test(5).replace("assertEquals(1, 2); }", "assertEquals(1, 2); }\n    @Test public void isPositive() { Assert.assertTrue(Cart.fee() > 4); }");
    let work = vec![
        write(CART, &cart("5")),
        write(CART_TEST, &test),
        bash(check),
        complete(check, &serde_json::json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    has(
        &world.trail("1"),
        "but for 1 test that failed before this task: com.example.build.CartTest.rounds",
    );
    has(&world.sh(&format!("git show HEAD:{CART}")), "return 5");
    lacks(&world.sh("git ls-files"), "target");
    let requests = internet.requests().join("\n");
    has(
        &requests,
        "https://mirror.test/all/junit/junit/4.13.2/junit-4.13.2.jar",
    );
    lacks(&requests, "apache.org");
}

#[test]
fn a_gradle_build_is_the_gate_and_its_failing_test_is_named() {
    require("gradle");
    let script = "subprojects {\n  apply plugin: 'java'\n  repositories { mavenCentral() }\n  \
                  dependencies { testImplementation 'junit:junit:4.13.2' }\n}\n";
    let (world, _internet) = shop(&[
        ("settings.gradle", "include 'core'\n"),
        ("build.gradle", script),
    ]);
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]));
    let ran = world.start().exits(3);
    ran.says("`gradle test --continue` has 1 test already failing")
        .says(":core:test CartTest > rounds");
}
