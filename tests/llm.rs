//! `llm: true`, with the vendors' own SDKs.

use std::time::Duration;

use crate::common::{BACKENDS, User, World};
use crate::mocks::{TOKEN, configure, with_mocks};

const MANIFEST: &str = "presets: [basics, python]\nexec: { allow: [curl] }
env: { pass: [MY_KEY] }\nllm: true";
const ANTHROPIC: &str = "llm: { api: anthropic, key: { env: MY_KEY } }";
/// An SDK is thousands of modules, which a busy machine is slow to compile.
const IMPORT_TIME: Duration = Duration::from_secs(300);

// The server sends its second event only after the client, having got the first, lists the models.
const ANTHROPIC_CLIENT: &str = r#"$SKILL/.venv/bin/python -c '
import anthropic
client = anthropic.Anthropic()
for event in client.messages.create(model="m", max_tokens=9, messages=[], stream=True):
    print(event.delta.text)
    client.models.list()'"#;
const OPENAI_CLIENT: &str = r#"$SKILL/.venv/bin/python -c '
import openai
client = openai.OpenAI()
for event in client.chat.completions.create(model="m", messages=[], stream=True):
    print(event.choices[0].delta.content == "Bearer " + client.api_key)
    client.models.list()'"#;

#[test]
fn the_anthropic_sdk_streams_from_the_users_backend() {
    with_mocks(&BACKENDS[..1], MANIFEST, |mocks| {
        mocks.world.import("target/sdks", "$SKILL/.venv");
        configure(&mocks.world, ANTHROPIC);
        mocks
            .sh(ANTHROPIC_CLIENT)
            .limit(IMPORT_TIME)
            .env("MY_KEY", TOKEN)
            .run()
            .succeeds()
            .prints("hello\nhello\n");
        let key = format!("x-api-key: {TOKEN}");
        mocks.has_heard(&[
            "POST /v1/messages",
            "host: api.anthropic.com |",
            "anthropic-version",
            &key,
        ]);
    });
}

#[test]
fn the_openai_sdk_streams_from_a_local_server_and_an_echoed_key_is_turned_back() {
    with_mocks(&BACKENDS[..1], MANIFEST, |mocks| {
        mocks.world.import("target/sdks", "$SKILL/.venv");
        let key = format!("key: {{ command: [echo, {TOKEN}] }}");
        let config = format!("llm: {{ api: openai, url: 'http://localhost:8080/v1/', {key} }}");
        configure(&mocks.world, &config);
        mocks.sh(OPENAI_CLIENT).limit(IMPORT_TIME).run().succeeds().prints("True\nTrue\n");
        mocks.has_heard(&["POST /v1/chat/completions", &format!("authorization: Bearer {TOKEN}")]);
    });
}

#[test]
fn the_route_supplies_the_users_key_and_reaches_only_inference() {
    with_mocks(BACKENDS, MANIFEST, |mocks| {
        configure(&mocks.world, ANTHROPIC);
        let run = |script: &str| mocks.sh(script).env("MY_KEY", TOKEN).run();
        let theirs = "-H 'X-Api-Key: theirs' -H 'Authorization: theirs' -H 'Host: theirs'";
        let url = "$ANTHROPIC_BASE_URL'/v1/models?key=theirs&limit=1;api-key=theirs'";
        run(&format!("env; curl -sSf {theirs} {url}")).succeeds().lacks(TOKEN);
        assert!(!mocks.has_heard(&[TOKEN, "/v1/models?limit=1 "]).contains("theirs"));
        run("curl -si -X GET -d body $ANTHROPIC_BASE_URL/v1/models")
            .stdout_has("ambiguous-request");
        for request in
            ["/v1/files", "/v1/messages/../files -d x", "/v1/models -X DELETE", "x/v1/models"]
        {
            run(&format!("curl -si --path-as-is \"$ANTHROPIC_BASE_URL\"{request}"))
                .stdout_has("not-inference");
        }
        run("curl -si $HTTP_PROXY/v1/models").stdout_has(" 400 ");
        run("curl -si https://api.anthropic.com/v1/models").stdout_has("model-host");
        assert_eq!(mocks.heard(), "");
        mocks.stores_no(TOKEN);
    });
}

#[test]
fn a_model_host_is_reached_directly_only_if_the_config_allows_it() {
    let manifest = |host| {
        format!(
            "presets: [basics]\nexec: {{ allow: [curl] }}\nnet: {{ allow: [{host}], private: [127.0.0.1] }}"
        )
    };
    with_mocks(&BACKENDS[..1], &manifest("'*'"), |mocks| {
        let run = || mocks.sh("curl -sSf https://API.anthropic.com./v1/models").run();
        run().fails().stderr_has("not among `model_hosts` in config.yaml").lacks("grant");
        mocks.world.write("$SKILL/skilljail.yaml", manifest("api.anthropic.com"));
        run().exits(125).stderr_has("model_hosts: [api.anthropic.com]");
        assert_eq!(mocks.heard(), "");
        configure(&mocks.world, "model_hosts: [api.anthropic.com]");
        run().succeeds();
    });
}

#[test]
fn a_missing_or_faulty_backend_is_refused_with_what_to_write() {
    let world = World::new("/tmp", User::Current, None, "capabilities: [llm:invoke, exec:true]");
    for (config, cause) in [
        ("", "llm: { api: anthropic, key: { env: ANTHROPIC_API_KEY } }"),
        (ANTHROPIC, "`MY_KEY` is not set"),
        ("llm: { api: antropic }", "`anthropic`"),
        ("llm: { api: openai, url: localhost }", "base URL"),
        ("llm: { api: openai, url: 'http://a.test', key: { env: HOME } }", "clear text"),
        (&format!("llm: {{ api: openai, key: {TOKEN} }}"), "where the key is"),
    ] {
        configure(&world, config);
        world.jailed(&["true"]).exits(125).stderr_has(cause).lacks(TOKEN);
    }
    configure(&world, "llm: { api: openai, url: 'http://localhost:11434/v1' }");
    let checked = world.skilljail(&["check", "$SKILL"]).run();
    checked.succeeds().stdout_has("to your model at http://localhost:11434/v1");
}
