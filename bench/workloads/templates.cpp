// Keeps a C++ compiler busy for about five seconds.
#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

#ifndef COPIES
#define COPIES 8
#endif

template <int N> struct Key {
    int value;
    bool operator<(const Key &other) const
    {
        return value < other.value;
    }
};

template <int N> size_t work(const std::string &text)
{
    std::vector<Key<N>> keys(text.size());
    std::sort(keys.begin(), keys.end());
    std::map<Key<N>, std::string> map;
    for (const Key<N> &key : keys)
        map[key] = text;
    if constexpr (N > 0)
        return map.size() + work<N - 1>(text);
    return map.size();
}

size_t search(const std::string &pattern, const std::string &text)
{
    return std::regex_search(text, std::regex(pattern)) ? work<COPIES>(text) : 0;
}
