#pragma once

/* Keeps libbpf quiet, unless WICK_BPF_LOG is set. */
void bpf_log_if_asked(void);
