from django.urls import path

from conversations import views

urlpatterns = [
    path("employees/<str:slug>/chat/", views.chat, name="chat"),
    path("employees/<str:slug>/chat/dry-run/", views.dry_run, name="chat-dry-run"),
    path("approvals/<int:pk>/allow/", views.decide, {"allow": True}, name="approval-allow"),
    path("approvals/<int:pk>/deny/", views.decide, {"allow": False}, name="approval-deny"),
    path("chats/", views.conversation_list, name="conversations"),
    path("chats/turns/<int:pk>/", views.turn_fragment, name="chat-turn"),
    path("chats/turns/<int:pk>/later/", views.later_turns, name="chat-later-turns"),
    path("chats/<str:ident>/", views.chat, name="conversation"),
    path("chats/<str:ident>/dry-run/", views.dry_run, name="conversation-dry-run"),
    path("chats/<str:ident>/compactions/<int:number>/", views.receipt, name="compaction"),
]
