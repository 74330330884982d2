#include "engines/account.h"

#include <grp.h>
#include <pwd.h>

struct account {
    uid_t uid;
    gid_t gid;
    char *name, *home;
};

struct account *account_find(const char *user, GError **error)
{
    const struct passwd *entry = getpwnam(user);
    guint64 number = 0;
    if (!entry && g_ascii_string_to_unsigned(user, 10, 0, G_MAXUINT32, &number, nullptr))
        entry = getpwuid((uid_t)number);
    if (!entry) {
        fail(error, "there is no user %s", user);
        return nullptr;
    }
    struct account *account = g_new(struct account, 1);
    *account = (struct account){entry->pw_uid, entry->pw_gid, g_strdup(entry->pw_name),
                                g_strdup(entry->pw_dir)};
    return account;
}

void account_free(struct account *account)
{
    g_free(account->name);
    g_free(account->home);
    g_free(account);
}

bool account_become(const struct account *account)
{
    return initgroups(account->name, account->gid) == 0 && setgid(account->gid) == 0 &&
           setuid(account->uid) == 0 && g_setenv("HOME", account->home, true) &&
           g_setenv("USER", account->name, true) && g_setenv("LOGNAME", account->name, true);
}
