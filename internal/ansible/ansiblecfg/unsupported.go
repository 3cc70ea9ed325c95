package ansiblecfg

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// unsupported lists what changes Ansible's results, and rdmarun cannot do. What
// would make a run do other things to hosts is refused. What can at worst make
// it stop, or go on, with a message draws a warning.
func unsupported() []setting {
	return []setting{
		refused("defaults.hash_behaviour ANSIBLE_HASH_BEHAVIOUR", "replace", "merge mappings with the filter combine"),
		refused("defaults.precedence ANSIBLE_PRECEDENCE", "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play", ""),
		refused("defaults.playbook_vars_root ANSIBLE_PLAYBOOK_VARS_ROOT", "top", ""),
		refused("defaults.private_role_vars ANSIBLE_PRIVATE_ROLE_VARS", "false", ""),
		refused("defaults.force_valid_group_names ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "never|ignore|false", ""),
		refused("defaults.yaml_valid_extensions ANSIBLE_YAML_FILENAME_EXT", ".yml,.yaml,.json|.yaml,.yml,.json", ""),
		refused("defaults.vars_plugins_enabled ANSIBLE_VARS_ENABLED", "host_group_vars|ansible.builtin.host_group_vars", ""),
		refused("defaults.null_representation ANSIBLE_NULL_REPRESENTATION", "none", ""),
		refused("privilege_escalation.become_method ANSIBLE_BECOME_METHOD", "sudo|ansible.builtin.sudo", ""),
		refused("sudo_become_plugin.chdir ANSIBLE_SUDO_CHDIR", "", "give the task a chdir"),

		warned("defaults.executable ANSIBLE_EXECUTABLE", "/bin/sh", "give a shell task that needs another shell the argument executable"),
		warned("defaults.fact_caching ANSIBLE_CACHE_PLUGIN", "memory", "only the facts gathered in a run are known to it"),
		warned("defaults.error_on_undefined_vars ANSIBLE_ERROR_ON_UNDEFINED_VARS", "true", "an undefined variable is an error"),
		warned("defaults.error_on_missing_handler ANSIBLE_ERROR_ON_MISSING_HANDLER", "true", "a missing handler is an error"),
		warned("defaults.invalid_task_attribute_failed ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED", "true", "an unknown keyword is an error"),
		warned("defaults.allow_broken_conditionals ANSIBLE_ALLOW_BROKEN_CONDITIONALS", "false", "a condition that gives text is an error"),
		warned("defaults.allow_unsafe_lookups", "false", "what a lookup returns is never a template"),
		warned("defaults.inject_facts_as_vars ANSIBLE_INJECT_FACT_VARS", "true", "facts are variables too, as ansible_NAME"),
		warned("defaults.duplicate_dict_key ANSIBLE_DUPLICATE_YAML_DICT_KEY", "warn|ignore", "a repeated key draws a warning"),
		warned("defaults.jinja2_extensions ANSIBLE_JINJA2_EXTENSIONS", "", "a tag that rdmarun lacks is refused by name"),
		warned("defaults.facts_modules ANSIBLE_FACTS_MODULES", "smart|setup", "facts come from setup"),
		warned("defaults.log_path ANSIBLE_LOG_PATH", "", "each run is recorded in its report"),
		warned("inventory.host_pattern_mismatch ANSIBLE_HOST_PATTERN_MISMATCH", "warning|ignore", ""),
		warned("ssh_connection.ssh_executable ANSIBLE_SSH_EXECUTABLE", "ssh|/usr/bin/ssh", "rdmarun has its own SSH client"),
		warned("ssh_connection.pkcs11_provider ANSIBLE_PKCS11_PROVIDER", "", "put the key in an agent"),
		warned("ANSIBLE_PRIVATE_KEY", "", "put the key in a file or an agent"),
		{"defaults.library ANSIBLE_LIBRARY", warnOfPlugins},
		{"defaults.action_plugins ANSIBLE_ACTION_PLUGINS", warnOfPlugins},
		{"defaults.vars_plugins ANSIBLE_VARS_PLUGINS", warnOfPlugins},
	}
}

func refused(names, harmless, hint string) setting {
	return unsupportedSetting(false, names, harmless, hint)
}
func warned(names, harmless, hint string) setting {
	return unsupportedSetting(true, names, harmless, hint)
}

// unsupportedSetting is a setting that only the harmless values, which | separates, may have.
func unsupportedSetting(warning bool, names, harmless, hint string) setting {
	return setting{names, func(_ *Config, r reader) {
		given := strings.ReplaceAll(r.words(), ", ", ",")
		if truth, ok := parseTruth(given); ok {
			given = fmt.Sprint(truth)
		}
		first, _, _ := strings.Cut(harmless, "|")
		switch {
		case slices.ContainsFunc(strings.Split(harmless, "|"), func(text string) bool { return strings.EqualFold(text, given) }):
		case warning:
			r.report(true, hint, "is not supported, and has no effect")
		case first == "":
			r.report(false, hint, "is not supported")
		default:
			r.report(false, hint, "is supported only as %s", first)
		}
	}}
}

// warnOfPlugins speaks of the plugins that act without being named, or may stand in for a module of rdmarun's.
func warnOfPlugins(_ *Config, r reader) {
	for _, dir := range r.paths(":") {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			r.report(true, "", "has no effect: rdmarun runs none of the plugins in %s", dir)
		}
	}
}

// ignoredKeys concern only Ansible's own machinery and output, or are gone from it.
func ignoredKeys() (keys []string) {
	for _, section := range [][2]string{
		{"defaults", `action_warnings admin_users allow_embedded_templates allow_world_readable_tmpfiles async_dir become_plugins bin_ansible_callbacks
			cache_plugins callback_plugins callback_whitelist callbacks_enabled callback_result_format callback_format_pretty callback_result_indentation
			check_mode_markers cliconf_plugins collections_on_ansible_version_mismatch collections_scan_sys_path command_warnings common_remote_group
			connection_plugins cow_selection cow_whitelist cowpath cowsay_enabled_stencils debug deprecation_warnings devel_warning display_args_to_stdout
			display_failed_stderr display_ok_hosts display_skipped_hosts display_traceback doc_fragment_plugins docsite_root_url editor enable_task_debugger
			fact_caching_connection fact_caching_prefix fact_caching_timeout filter_plugins force_color gather_subset gather_timeout home httpapi_plugins
			internal_poll_interval interpreter_python inventory_plugins jinja2_native keep_remote_files local_tmp localhost_warning log_filter log_verbosity
			lookup_plugins max_diff_size module_args module_compression module_ignore_exts module_lang module_name module_set_locale
			module_strict_utf8_response module_utils netconf_plugins network_group_modules no_target_syslog nocolor nocows old_plugin_cache_clear pager
			pipelining playbook_dir plugin_filters_cfg poll_interval python_module_rlimit_nofile remote_tmp retry_files_enabled retry_files_save_path
			run_vars_plugins show_custom_stats show_per_host_start show_task_path_on_failure stdout_callback strategy_plugins su syslog_facility
			system_tmpdirs system_warnings target_log_info task_debugger_ignore_errors terminal_plugins test_plugins use_persistent_connections
			validate_action_group_metadata var_compression_level vault_encrypt_identity vault_encrypt_salt verbose_to_stderr verbosity win_async_startup_timeout`},
		{"privilege_escalation", "agnostic_become_prompt become_allow_same_user"},
		{"ssh_connection", `control_path control_path_dir password_mechanism pipelining retries scp_executable scp_extra_args scp_if_ssh sftp_batch_mode
			sftp_executable sftp_extra_args sshpass_prompt transfer_method usetty verbosity`},
		{"connection", "pipelining retries ssh_agent ssh_agent_executable ssh_agent_key_lifetime"},
		{"inventory", `any_unparsed_is_failed cache cache_connection cache_plugin cache_prefix cache_timeout enable_plugins export
			inventory_unparsed_warning unparsed_is_failed`},
		{"diff", "context"},
	} {
		for key := range strings.FieldsSeq(section[1]) {
			keys = append(keys, section[0]+"."+key)
		}
	}
	return keys
}
