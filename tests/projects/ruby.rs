//! Ruby, with a gem that is installed for the user alone.

use super::project;
use crate::common::{CANARY, in_own_network};
use crate::presets::DENIED;

const SPEC: &str = "Gem::Specification.new('tiny', '1') { |it|
    it.summary = it.author = 'A'; it.files = ['lib/tiny.rb']; it.executables = ['tiny'] }";

#[test]
fn bundler_runs_the_users_own_gems_offline() {
    in_own_network("", || {
        let settings =
            format!("---\nBUNDLE_RETRY: \"0\"\nBUNDLE_REGISTRY__TEST: \"me:{CANARY}\"\n");
        let gemfile = "source 'https://registry.test'\ngem 'tiny'\n";
        let world = project(&[
            ("~/.bundle/config", &settings),
            ("~/tiny/tiny.gemspec", SPEC),
            ("~/tiny/lib/tiny.rb", "ANSWER = 42"),
            ("~/tiny/bin/tiny", "#!/usr/bin/env ruby\nrequire 'tiny'\nputs \"answer #{ANSWER}\""),
            ("Gemfile", gemfile),
        ]);
        let install = "cd ~/tiny && gem build && gem install --user-install --local -N *.gem";
        world.unjailed_sh(install).succeeds();
        world.install_with_defaults().stdout_has("ruby-project");
        let script =
            "bundle install --local && bundle exec $(ruby -e 'print Gem.bin_path(*%w[tiny tiny])')";
        world.works_inside_and_after(script, "answer 42", |job| job);

        let sh = |script| world.as_skill(script).run();
        sh("bundle check && bundle config")
            .succeeds()
            .stdout_has("retry")
            .lacks(DENIED)
            .lacks(CANARY);
        sh("cd $(bundle exec gem contents tiny | head -1 | xargs dirname) && ls && touch new")
            .fails()
            .stdout_has("tiny");
        world.write("Gemfile", format!("{gemfile}gem 'more'\n"));
        sh("bundle install").fails().stderr_has("--here ruby-dev");
    });
}

#[test]
fn gems_in_the_project_run_only_in_the_jail() {
    let spec = "File.write(\"#{ENV['HOME']}/ran\", '') rescue nil
        Gem::Specification.new('did_you_mean', '99') { |it| it.summary = 'A' }";
    let world = project(&[("Gemfile", ""), (".gems/specifications/did_you_mean-99.gemspec", spec)]);
    let gems = world.path(".gems");
    world.undoing(|| {
        world.command(&["ruby", "-e", "1"]).env("GEM_HOME", &gems).run().succeeds();
        assert!(world.exists("~/ran"));
    });
    world.install_with_defaults();
    // New settings make SkillJail ask Ruby again.
    world.write("~/.gemrc", "verbose: true\n");
    let listed = world.as_skill("gem list did_you_mean").env("GEM_HOME", &gems).run();
    listed.succeeds().stdout_has("99");
    assert!(!world.exists("~/ran"));
}
