/* Keeps shipped libraries busy in their hand-written assembly. */
#include <gmp.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "program.h"

/* GMP's assembly has no CFI at all. */
KEEP static void gmp(void)
{
    mpz_t number, root;
    mpz_inits(number, root, nullptr);
    FOR_MS(500)
    {
        mpz_fac_ui(number, 20000);
        mpz_sqrt(root, number);
        mpz_gcd(root, root, number);
    }
    mpz_clears(number, root, nullptr);
}

/* OpenSSL's keeps the CFA in odd registers and behind pointers. */
KEEP static void openssl(void)
{
    static unsigned char data[1 << 18], key[64];
    const EVP_MD *digests[] = {EVP_md5(), EVP_sha1(), EVP_sha256(), EVP_sha512(), EVP_sha3_256()};
    const EVP_CIPHER *ciphers[] = {EVP_aes_256_gcm(), EVP_aes_128_ctr(), EVP_chacha20_poly1305()};
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    FOR_MS(400)
    {
        int size = 0;
        for (size_t i = 0; i < sizeof digests / sizeof *digests; i++) /* NOLINT(*sizeof*) */
            EVP_Digest(data, sizeof data, key, nullptr, digests[i], nullptr);
        for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers; i++) { /* NOLINT(*sizeof*) */
            EVP_EncryptInit(context, ciphers[i], key, key);
            EVP_EncryptUpdate(context, data, &size, data, sizeof data);
        }
    }
    EVP_CIPHER_CTX_free(context);
    FOR_MS(300)
    {
        EVP_PKEY_free(EVP_RSA_gen(1024));
        EVP_PKEY_free(EVP_EC_gen("P-256"));
    }
}

SCENARIOS(SCENARIO(gmp), SCENARIO(openssl))
